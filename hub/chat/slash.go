package chat

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"tendril/hub/inbox"
	"tendril/hub/sessions"
	"tendril/hub/slash"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

func (s *Service) builtIn() []slash.Command {
	return []slash.Command{
		{Name: "stop", About: "cancel what is running and waiting in this session", Guests: true, Run: s.stop},
		{Name: "new", About: "save the key points as notes, and start afresh", Guests: true, Expand: inTurn},
		{Name: "reset", About: "start afresh, and save nothing", Guests: true, Expand: inTurn},
		{Name: "compact", Usage: "[FOCUS]", About: "save notes, and put a summary in the conversation's place", Guests: true, Expand: inTurn},
		{Name: "context", About: "show what fills the model's window", Run: s.context},
		{Name: "verbose", Usage: "[on|off]", About: "report each step's tokens and each tool's result", Run: s.setVerbose},
		{Name: "status", About: "show the model, the nodes and what is waiting", Run: s.status},
		{Name: "call", Usage: "NODE|--on LABELS COMMAND [KEY=VALUE ...] [--yes]", About: "run a command, with no model", Run: s.call},
		{Name: "approve", Usage: "[ID] [--yes] [PERIOD]", About: "approve a request, and with a period such as 1h, more like it", Run: s.approve},
		{Name: "deny", Usage: "[ID]", About: "deny a request", Run: s.deny},
		{Name: "halt", Usage: "[NODE]", About: "put outputs in their safe state and keep them there", Run: s.halt},
		{Name: "resume", Usage: "[NODE]", About: "end a halt", Run: s.resume},
		{Name: "help", About: "list these commands", Guests: true, Run: s.help},
	}
}

// commands lists those that the sender of message may use.
func (s *Service) commands(message turn.Message) []slash.Command {
	all := slices.Clone(s.Commands)
	if a, err := s.Agents.Find(message.Session.Agent); err == nil {
		for _, own := range a.Commands {
			all = append(all, own()...)
		}
	}
	return allowed(message, all)
}

func allowed(message turn.Message, all []slash.Command) []slash.Command {
	return slices.DeleteFunc(slices.Clone(all), func(c slash.Command) bool { return message.From.Guest && (!c.Guests || message.Shared) })
}

// A path such as /etc/hosts is no command.
var slashPattern = regexp.MustCompile(`(?s)^\s*/([A-Za-z][\w-]*)(?:\s+(.*))?$`)

// parseSlash finds a command, but only in a person's own message.
func parseSlash(message turn.Message) (name, rest string, ok bool) {
	match := slashPattern.FindStringSubmatch(message.Text)
	if match == nil || message.Kind != turn.Chat || message.From.Origin != nodeproto.Person && (!message.From.Guest || message.From.Agents != nil) {
		return "", "", false
	}
	return strings.ToLower(match[1]), strings.TrimSpace(match[2]), true
}

// Stops reports whether text is a command that must wait behind nothing.
func Stops(text string) bool {
	match := slashPattern.FindStringSubmatch(text)
	return match != nil && (strings.EqualFold(match[1], "stop") || strings.EqualFold(match[1], "halt"))
}

func (s *Service) command(ctx context.Context, message turn.Message, name, rest string) (*inbox.Ticket, error) {
	named := func(c slash.Command) bool { return c.Name == name }
	all := allowed(message, s.Commands)
	if !slices.ContainsFunc(all, named) { // an agent may have one for each of a thousand skills
		all = s.commands(message)
	}
	var outcome turn.Outcome
	var err error
	switch i := slices.IndexFunc(all, named); {
	case i < 0:
		var names []string
		for _, c := range all {
			names = append(names, "/"+c.Name)
		}
		err = nodeproto.Refuse(nodeproto.CodeUnknownCommand, "unknown command /%.40s%s", name, suggest.Hint("/"+name, names))
	case all[i].Expand != nil:
		var expanded turn.Message
		if expanded, err = all[i].Expand(ctx, slash.Order{Message: message, Command: &all[i], Rest: rest}); err == nil {
			return s.submit(expanded)
		}
	default:
		outcome, err = s.run(ctx, slash.Order{Message: message, Command: &all[i], Rest: rest})
	}
	outcome.ID, outcome.Status, outcome.Error = message.ID, turn.Answered, nodeproto.AsError(err)
	if err != nil {
		outcome.Status = turn.Failed
	}
	return inbox.Finished(outcome), nil
}

// run carries out a command outside the queue, where a stop or a halt can still reach it.
func (s *Service) run(ctx context.Context, o slash.Order) (turn.Outcome, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !Stops(o.Text) {
		s.direct.Store(&cancel, o.Session)
		defer s.direct.Delete(&cancel)
	}
	return o.Command.Run(ctx, o)
}

func (s *Service) help(_ context.Context, o slash.Order) (turn.Outcome, error) {
	const maxSkills = 20
	var lines, skills []string
	for _, c := range s.commands(o.Message) {
		if line := c.Synopsis() + ": " + c.About; c.Skill {
			skills = append(skills, line)
		} else {
			lines = append(lines, line)
		}
	}
	if lines = append(lines, skills[:min(len(skills), maxSkills)]...); len(skills) > maxSkills {
		lines = append(lines, fmt.Sprintf("and %d more skills; /skills WORDS finds them", len(skills)-maxSkills))
	}
	return slash.Say("%s", strings.Join(lines, "\n"))
}

func (s *Service) stop(_ context.Context, o slash.Order) (turn.Outcome, error) {
	if count := s.Stop(o.From, o.Session); count > 0 {
		return slash.Say("Stopped (%d running or waiting).", count)
	}
	return slash.Say("Nothing to stop: this session is idle.")
}

// modelOf is the model that would answer message, if that can be told at once.
func (s *Service) modelOf(ctx context.Context, message turn.Message) (model string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if a, err := s.Agents.Find(message.Session.Agent); err == nil && a.Models.Name() != "" {
		model, _, _ = a.Models.Describe(ctx, message)
	}
	return model
}

func (s *Service) status(ctx context.Context, o slash.Order) (turn.Outcome, error) {
	entries, err := s.Sessions.ReadWhile(o.Session, sessions.LastTurns(sessions.Lately))
	if err != nil {
		return turn.Outcome{}, err
	}
	var used llm.Usage
	for _, entry := range entries {
		used = used.Add(entry.Usage)
	}
	overview := s.Overview()
	lines := []string{
		fmt.Sprintf("Session: %s, %d running or waiting, %d tokens in and %d out lately", o.Session, s.Inbox.Load(only(o.Session)), used.Input, used.Output),
		"Model: " + cmp.Or(s.modelOf(ctx, o.Message), overview.Models[o.Session.Agent], "none chosen yet"),
		fmt.Sprintf("Nodes: %d of %d online, %d halted", overview.Online, overview.Nodes, overview.Halted),
	}
	for _, request := range s.Calls.Approvals.Waiting() {
		lines = append(lines, fmt.Sprintf("Waiting for /approve %s: %s", request.ID, request))
	}
	return slash.Say("%s", strings.Join(lines, "\n"))
}

var (
	callPattern = regexp.MustCompile(`(?s)^(\S+)\s+(\S+)\s*(\{.*\})?(.*)$`)
	onPattern   = regexp.MustCompile(`^(?:--|—)on[\s=]+`)
)
