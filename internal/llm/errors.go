package llm

import "errors"

// Errors that Chat wraps when the caller can do better by asking differently.
// Describe reflects each of them afterwards.
var (
	// ErrNoTools means that the model refuses requests that offer tools.
	ErrNoTools = errors.New("the model cannot call tools")
	// ErrNoVision means that the model refuses pictures.
	ErrNoVision = errors.New("the model cannot see pictures")
	// ErrOverflow means that the request does not fit the model's window.
	ErrOverflow = errors.New("the request does not fit the model's window")
)
