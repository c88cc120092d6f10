package nodeproto

import (
	"errors"
	"fmt"
)

// Code names the cause of a failure, for programs.
type Code string

// The causes. docs/protocol.md says when each one is given.
const (
	CodeBadRequest     Code = "bad_request"
	CodeBadArgs        Code = "bad_args"
	CodeTooLarge       Code = "too_large"
	CodeVersion        Code = "unsupported_version"
	CodeUnauthorized   Code = "unauthorized"
	CodeBadInvite      Code = "bad_invite"
	CodePending        Code = "pending"
	CodeConflict       Code = "conflict"
	CodeNotFound       Code = "not_found"
	CodeUnknownNode    Code = "unknown_node"
	CodeUnknownCommand Code = "unknown_command"
	CodeUnknownDevice  Code = "unknown_device"
	CodeOffline        Code = "offline"
	CodeBusy           Code = "busy"
	CodeExpired        Code = "expired"
	CodeHalted         Code = "halted"
	CodeDenied         Code = "denied"
	CodeNeedsApproval  Code = "approval_required"
	CodeNeedsConfirm   Code = "confirmation_required"
	CodeBadGrant       Code = "bad_grant"
	CodeInterlock      Code = "interlock"
	CodeUnavailable    Code = "unavailable"
	CodeDiskFull       Code = "disk_full"
	CodeTransfer       Code = "transfer_failed"
	CodeTimeout        Code = "timeout"
	CodeCancelled      Code = "cancelled"
	CodeFailed         Code = "failed"
)

// Outcome says what a failure did to the world.
type Outcome string

const (
	// NotRun means that nothing happened, so trying again is safe.
	NotRun Outcome = "not_run"
	// Failed means that the command started and did not succeed.
	Failed Outcome = "failed"
	// Unknown means that the command may or may not have taken effect.
	Unknown Outcome = "unknown"
)

// Error is a failure as it travels between programs. Message is for people.
type Error struct {
	Code    Code    `json:"code"`
	Message string  `json:"message"`
	Outcome Outcome `json:"outcome"`
}

func (e *Error) Error() string { return e.Message }

// ErrHalted refuses a change, and is the cause with which a halt cancels work.
var ErrHalted = Refuse(CodeHalted, "halted: nothing changes until a person runs `tendril resume`")

// Refuse reports something that was not started.
func Refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Outcome: NotRun, Message: fmt.Sprintf(format, args...)}
}

// Fail reports something that started and did not succeed.
func Fail(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Outcome: Failed, Message: fmt.Sprintf(format, args...)}
}

// Lose reports something whose result never came back.
func Lose(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Outcome: Unknown, Message: fmt.Sprintf(format, args...)}
}

// AsError gives err its wire form, or nil for nil. It keeps the code and outcome
// of a wrapped [Error]; any other error is a plain failure.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: e.Code, Outcome: e.Outcome, Message: err.Error()}
	}
	return Fail(CodeFailed, "%v", err)
}

// Is reports whether err is an [Error] with this code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
