package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/chat"
	"tendril/hub/client"
	"tendril/hub/turn"
	"tendril/internal/bom"
	"tendril/internal/cli"
)

func sessionFlags(command *cobra.Command, message *api.Message) {
	command.Flags().StringVar(&message.Agent, "agent", "", "the agent's `ID` (default: the first one)")
	command.Flags().StringVar(&message.Session, "session", "main", "the conversation's `NAME`")
	command.Flags().BoolVar(&message.NoTools, "no-tools", false, "let the agent only talk")
	command.Flags().StringVar(&message.Model, "model", "", "use this `PROVIDER/MODEL`")
	command.Flags().StringVar(&message.Think, "thinking", "", "how hard the model thinks: a `LEVEL` such as off, low or high")
	command.Flags().Func("timeout", "fail a turn after this many `SECONDS`, or a time such as 5m", func(text string) error {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		return message.Timeout.UnmarshalText([]byte(text))
	})
}

func (a *app) agent() *cobra.Command {
	var message api.Message
	var images []string
	var out string
	var where api.Whereto
	var local bool
	command := &cobra.Command{
		Use: "agent -m TEXT", Short: "Say one thing to an agent and print its reply",
		Example: "  tendril agent -m 'What does the camera see?'\n  tendril agent -m /status\n  tendril agent -m - < question.txt\n" +
			"  tendril agent -m 'Sum up the day' --deliver --channel telegram --to 123456",
		Args: func(c *cobra.Command, args []string) error {
			// The flag may stand alone, so in "--deliver CHANNEL" the channel is an argument.
			if len(args) == 1 && message.Deliver == toTheChat {
				message.Deliver = args[0]
				return nil
			}
			return cobra.NoArgs(c, args)
		},
		RunE: func(c *cobra.Command, _ []string) error {
			if local {
				stop, err := a.startLocal(c.Context())
				if err != nil {
					return err
				}
				defer func() { stop(message.Deliver) }()
			}
			if err := a.aim(c, &message, where); err != nil {
				return err
			}
			if err := a.fill(c.Context(), &message, images); err != nil {
				return err
			}
			outcome, err := a.converse(c, message)
			if err != nil {
				return err
			}
			return a.conclude(c.Context(), outcome, out)
		},
	}
	sessionFlags(command, &message)
	command.Flags().StringVarP(&message.Text, "message", "m", "", "the `TEXT` to say, or - to read it from standard input")
	command.Flags().StringVar(&message.ID, "id", "", "an `ID` that makes repeating this command safe; without -m, get that message's reply")
	command.Flags().StringVar(&message.Deliver, "deliver", "", "also send the reply to the chat that --channel and --to name, or to this `CHANNEL` or CHANNEL:RECIPIENT")
	command.Flags().Lookup("deliver").NoOptDefVal = toTheChat
	command.Flags().StringVar(&where.Channel, "channel", "", "the `CHANNEL` for --to and --deliver (default: where an owner last wrote)")
	command.Flags().StringVar(&where.To, "to", "", "speak in the session of the chat with this `RECIPIENT`")
	command.Flags().StringVar((*string)(&message.Queue), "queue", "", "what the message does while a turn runs: the `MODE` followup, collect, steer or interrupt")
	command.Flags().BoolVar(&local, "local", false, "run the turn in this process, with no hub running")
	command.Flags().StringArrayVar(&images, "image", nil, "show the agent this picture `FILE`")
	command.Flags().StringVar(&out, "out", "", "save the pictures that the agent takes in this `FOLDER`")
	command.MarkFlagsOneRequired("message", "id")
	return command
}

// toTheChat is what --deliver holds when it stands alone. No channel can have such an id.
const toTheChat = "(the chat)"

// aim points message at the chat that --channel and --to name.
func (a *app) aim(c *cobra.Command, message *api.Message, where api.Whereto) error {
	switch named := where != (api.Whereto{}); {
	case message.Deliver != toTheChat && !named:
		return nil
	case message.Deliver != toTheChat && message.Deliver != "":
		return cli.Usage("with --channel or --to, --deliver stands alone")
	case message.Deliver == "" && where.To == "":
		return cli.Usage("--channel needs --to or --deliver")
	}
	chat, err := client.Do(c.Context(), a.hub, api.LocateChat, where)
	if err != nil {
		return err
	}
	if message.Shared = chat.Shared; message.Deliver != "" {
		message.Deliver = chat.Address
	}
	if where.To != "" && chat.Session.Name != "" && !c.Flags().Changed("session") {
		message.Agent, message.Session = cmp.Or(message.Agent, chat.Session.Agent), chat.Session.Name
	}
	return nil
}

func (a *app) fill(ctx context.Context, message *api.Message, images []string) error {
	if message.Text == "-" {
		text, err := io.ReadAll(io.LimitReader(bom.NewReader(os.Stdin), chat.MaxText+1))
		if message.Text = string(text); err != nil {
			return err
		}
	}
	for _, path := range images {
		image, err := a.upload(ctx, path)
		if err != nil {
			return err
		}
		message.Images = append(message.Images, image)
	}
	return nil
}

// converse runs one turn. An interrupt stops the turn, not just the waiting.
func (a *app) converse(c *cobra.Command, message api.Message) (outcome turn.Outcome, err error) {
	withdraw := func() {}
	defer func() { withdraw() }()
	see := func(event turn.Event) {
		withdraw() // any news means that the last request no longer waits
		narrate(event)
		if request := event.Approval; request != nil {
			cli.Notef("Waiting for approval: %s\n  tendril approvals approve %s   (or deny)", request, request.ID)
			withdraw = a.offer(c.Context(), request.ID, request.YesesNeeded)
		} else if event.Done != nil {
			outcome = *event.Done
		}
	}
	if !c.Flags().Changed("message") {
		err = client.Follow(c.Context(), a.hub, api.WatchMessage, api.Identified{ID: message.ID}, func(event turn.Event) error {
			see(event)
			return nil
		})
		return outcome, err
	}
	outcome, err = a.hub.Say(c.Context(), message, see)
	if c.Context().Err() != nil {
		err = a.stop(message)
	}
	return outcome, err
}

func (a *app) stop(message api.Message) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := a.hub.Say(ctx, api.Message{Agent: message.Agent, Session: message.Session, Text: "/stop"}, narrate); err != nil {
		return fmt.Errorf("interrupted, but the turn could not be stopped: %w", err)
	}
	return errors.New("stopped")
}

// offer lets a person at a terminal answer a request on the spot, until withdraw is called.
func (a *app) offer(ctx context.Context, id string, yeses int) (withdraw func()) {
	if !cli.Interactive() {
		return func() {}
	}
	asking, cancel := context.WithCancel(ctx)
	asked := make(chan struct{})
	go func() {
		yes := cli.Confirm(asking, "Approve?") && (yeses < 2 || cli.Confirm(asking, "It is high tier. Are you sure?"))
		withdrawn := asking.Err() != nil
		close(asked)
		var err error
		if yes {
			_, err = client.Do(ctx, a.hub, api.Approve, api.Approval{ID: id, Confirm: yeses > 1})
		} else if !withdrawn {
			_, err = client.Do(ctx, a.hub, api.Deny, api.Identified{ID: id})
		}
		if err != nil {
			cli.Notef("%v", err)
		}
	}()
	return func() {
		cancel()
		<-asked
	}
}

// narrate tells standard error what a turn is doing.
func narrate(event turn.Event) {
	if event.Progress != "" {
		cli.Notef("· %s", event.Progress)
	} else if event.Tool != nil {
		cli.Notef("· %s %.300s", event.Tool.Name, event.Tool.Args)
	}
}

func (a *app) conclude(ctx context.Context, outcome turn.Outcome, out string) error {
	problems := []error{a.print(outcome, func() {
		if outcome.Reply != "" {
			cli.Printf("%s", outcome.Reply)
		}
	})}
	for i, file := range outcome.Media {
		if out != "" {
			problems = append(problems, a.saveIn(ctx, out, fmt.Sprintf("%s-%d", outcome.ID, i+1), file))
		} else if !a.json {
			noteFile(file)
		}
	}
	noteEnding(outcome)
	if outcome.Error != nil {
		problems = append(problems, outcome.Error)
	}
	return errors.Join(problems...)
}

func noteEnding(outcome turn.Outcome) {
	if outcome.Truncated {
		cli.Notef("· the reply was cut short")
	} else if outcome.Status == turn.Silent {
		cli.Notef("· the model had nothing to say")
	}
}
