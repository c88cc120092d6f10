package main

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"tendril/edge/control"
	"tendril/edge/outbox"
	"tendril/internal/cli"
	"tendril/internal/home"
	"tendril/nodeproto"
)

func emit() *cobra.Command {
	var stdin bool
	var key string
	command := &cobra.Command{
		Use: "emit NAME [KEY=VALUE ...]", Short: "Hand the running node an event", Args: cobra.MinimumNArgs(1),
		Long: "Hand the running node an event. Once this exits with 0, the event is on disk and will reach the hub exactly once.",
		Example: `  tendril-edge emit doorbell floor=2 side=front
  my-sensor | tendril-edge emit sample --stdin`,
		RunE: func(_ *cobra.Command, args []string) error {
			event, err := parseEvent(args[0], args[1:])
			if err != nil {
				return cli.Usage("%v", err)
			} else if stdin && len(args) > 1 {
				return cli.Usage("with --stdin, the data comes from the lines alone")
			} else if err := nodeproto.CheckName("the key", key); key != "" && err != nil {
				return cli.Usage("%v", err)
			}
			node, err := control.Dial(home.Edge())
			if err != nil {
				return err
			}
			defer node.Close()
			if stdin {
				_, err = node.EmitLines(event.Name, key, os.Stdin)
				return err
			}
			return node.Emit(control.Request{Key: outbox.Key{Name: key, Last: 1}, Events: []nodeproto.Event{event}})
		},
	}
	command.Flags().BoolVar(&stdin, "stdin", false, "make one event of each JSON object on a line of standard input")
	command.Flags().StringVar(&key, "id", "", "an `ID` that makes repeating this command, with the same input, store nothing twice")
	return command
}

// parseEvent keeps a value as text unless it is a JSON number, true or false.
func parseEvent(name string, pairs []string) (nodeproto.Event, error) {
	if !utf8.ValidString(strings.Join(pairs, " ")) {
		return nodeproto.Event{}, errors.New("the data is not UTF-8")
	}
	data, err := nodeproto.ParsePairs(pairs)
	if err != nil {
		return nodeproto.Event{}, err
	}
	for key, value := range data {
		if text := value.(string); json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "-0123456789tf") {
			data[key] = json.RawMessage(text)
		}
	}
	event := nodeproto.Event{Name: name}
	if event.Data, err = nodeproto.Marshal(data); err != nil {
		return event, err
	}
	return event, event.Validate()
}
