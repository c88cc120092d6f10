package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"tendril/hub/approvals"
	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/slash"
	"tendril/hub/turn"
	"tendril/nodeproto"
)

// takeYes removes --yes from words, also as a phone's keyboard rewrites it.
func takeYes(words []string) (rest []string, found bool) {
	rest = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "--yes" || word == "—yes" })
	return rest, len(rest) < len(words)
}

func (s *Service) call(ctx context.Context, o slash.Order) (turn.Outcome, error) {
	many := onPattern.FindString(o.Rest)
	match := callPattern.FindStringSubmatch(o.Rest[len(many):])
	if match == nil {
		return o.Misused()
	}
	words, err := shellquote.Split(match[4])
	words, yes := takeYes(words)
	if err != nil || match[3] != "" && len(words) > 0 {
		return o.Misused()
	}
	args, err := nodeproto.ParsePairs(words)
	if match[3] != "" {
		args, err = nodeproto.ParseArgs([]byte(match[3]))
	}
	if err != nil {
		return turn.Outcome{}, err
	}

	request := calls.Request{Caller: o.From, Session: o.Session.String(), Node: match[1], Command: match[2], Args: args, Confirmed: yes}
	if many != "" {
		const room = 3500 // one message in most chat apps
		set := calls.Labelled(match[1])
		set.Hold = true
		results, err := s.Calls.RunOn(ctx, set, request)
		if err != nil {
			return turn.Outcome{}, err
		}
		text, media, err := calls.Report(results, room)
		return turn.Outcome{Reply: text, Media: media}, err
	}
	result := s.Calls.Run(ctx, request)
	outcome := turn.Outcome{Reply: string(result.Data)}
	if result.Media != nil {
		outcome.Media = append(outcome.Media, *result.Media)
	}
	return outcome, result.Err()
}

// request finds the id that a person means. They may leave it out only when just
// one request from their own session is waiting.
func (s *Service) request(o slash.Order, id string) (string, error) {
	if id != "" {
		return id, nil
	}
	own := slices.DeleteFunc(s.Calls.Approvals.Waiting(), func(r approvals.Request) bool { return r.Session != o.Session.String() })
	if len(own) != 1 {
		return "", nodeproto.Refuse(nodeproto.CodeNotFound, "%d requests from this session are waiting, so give the id; /status lists them", len(own))
	}
	return own[0].ID, nil
}

func (s *Service) approve(_ context.Context, o slash.Order) (turn.Outcome, error) {
	words, confirmed := takeYes(strings.Fields(o.Rest))
	yes := approvals.Yes{Confirmed: confirmed}
	if len(words) > 0 {
		if period, err := nodeproto.ParseDuration(words[len(words)-1]); err == nil {
			yes.Stand, words = period, words[:len(words)-1]
		}
	}
	if len(words) > 1 {
		return o.Misused()
	}
	id, err := s.request(o, strings.Join(words, ""))
	if err != nil {
		return turn.Outcome{}, err
	}
	request, err := s.Calls.Approvals.Approve(o.From, id, yes)
	if nodeproto.Is(err, nodeproto.CodeNeedsConfirm) {
		return slash.Say("%v", err)
	} else if err != nil {
		return turn.Outcome{}, err
	}
	return slash.Say("Approved: %s", request)
}

func (s *Service) deny(_ context.Context, o slash.Order) (turn.Outcome, error) {
	id, err := s.request(o, o.Rest)
	if err != nil {
		return turn.Outcome{}, err
	}
	request, err := s.Calls.Approvals.Deny(o.From, id)
	if err != nil {
		return turn.Outcome{}, err
	}
	return slash.Say("Denied: %s", request)
}

func (s *Service) halt(_ context.Context, o slash.Order) (turn.Outcome, error) {
	return confirmations(s.Halt(o.From, o.Rest))
}

func (s *Service) resume(_ context.Context, o slash.Order) (turn.Outcome, error) {
	return confirmations(s.Resume(o.From, o.Rest))
}

func confirmations(report fleet.HaltReport, err error) (turn.Outcome, error) {
	return turn.Outcome{Reply: report.String()}, cmp.Or(err, report.Err())
}
