package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"tendril/nodeproto"
	"tendril/nodeproto/modelproto"
)

// follow keeps a watch open on s for as long as it can.
func (p *Pool) follow(ctx context.Context, s *server) {
	for pause := time.Duration(0); ctx.Err() == nil; {
		began := time.Now()
		err := p.watch(ctx, s)
		p.mu.Lock()
		s.fall(err.Error())
		if nodeproto.Is(err, nodeproto.CodeDenied) {
			s.expected = time.Time{}
		}
		p.changed()
		p.mu.Unlock()
		// A watch also ends every hour, and at a halt.
		if pause = min(2*pause+100*time.Millisecond, longestPause); time.Since(began) > grace {
			pause = 0
		}
		select {
		case <-time.After(pause):
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// watch returns why it has ended.
func (p *Pool) watch(ctx context.Context, s *server) error {
	if _, err := p.order(s, modelproto.Infer); err != nil {
		return err
	}
	order, err := p.order(s, modelproto.Watch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	order.Pipe = func(pipe io.ReadWriteCloser) {
		stream := modelproto.Open(ctx, pipe, modelproto.MaxNews)
		defer stream.Close()
		for frame := range stream.Frames {
			var inventory modelproto.Inventory
			if frame.Kind == modelproto.News && json.Unmarshal(frame.Payload, &inventory) == nil {
				p.learn(ctx, s, inventory)
			}
		}
	}
	_, err = p.nodes.Call(ctx, order)
	return cmp.Or[error](err, nodeproto.Fail(nodeproto.CodeTransfer, "the stream to %s broke off", s.node))
}

func (p *Pool) learn(ctx context.Context, s *server, inventory modelproto.Inventory) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() != nil {
		return // its watch has ended
	}
	inventory.Concurrency = min(max(inventory.Concurrency, 1), modelproto.MaxConcurrency)
	inventory.Models = inventory.Models[:min(len(inventory.Models), modelproto.MaxModels)]
	if inventory.API != modelproto.Ollama && inventory.API != modelproto.OpenAI {
		inventory.Problem = fmt.Sprintf("this hub does not speak %.40q", inventory.API)
	}
	if inventory.Problem != "" {
		inventory.Models = s.inventory.Models
		if s.fall(fmt.Sprintf("%.600s", inventory.Problem)); !s.heard {
			s.expected = time.Time{}
		}
	} else if s.down != "" {
		s.down = ""
		s.epoch++
	}
	s.inventory, s.heard = inventory, true
	p.changed()
}

// fall needs p.mu.
func (s *server) fall(why string) {
	if s.down == "" {
		s.expected = time.Now().Add(grace)
	}
	s.down = why
}
