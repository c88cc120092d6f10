package cli

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAnswerGoesToTheQuestionThatIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, keyboard := io.Pipe()
		a := asker{in: in, out: io.Discard}
		typing := func(line string) func() { return func() { _, _ = io.WriteString(keyboard, line) } }
		abandon := func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if a.ask(ctx, "answered elsewhere") {
				t.Error("no answer was taken for a yes")
			}
		}

		abandon()
		time.AfterFunc(time.Second, typing("y\n"))
		if !a.ask(t.Context(), "next") {
			t.Error("the yes went to an earlier question")
		}

		abandon()
		typing("y\n")()
		synctest.Wait()
		time.AfterFunc(time.Second, typing("n\n"))
		if a.ask(t.Context(), "next") {
			t.Error("a yes to an earlier question was taken for this one's")
		}
	})
}
