package soak

import (
	"bytes"
	"context"
	"fmt"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

const (
	chatters, callers = 4, 4
	// sessionLength is how many messages a chatter sends before it starts afresh.
	sessionLength = 10

	parcelName = "parcel"
	// parcels is how many different files are sent, so that the stores of files level off.
	parcels  = 8
	viewSide = 480
)

// startLoad sets the everyday work going, which takes no notice of faults.
func (s *site) startLoad(ctx context.Context, load *sync.WaitGroup) {
	repeat := func(actor string, pause time.Duration, act func(dice *rand.Rand, round int)) {
		dice := s.dice(actor)
		load.Go(func() {
			for round := 0; sleep(ctx, pause); round++ {
				act(dice, round)
			}
		})
	}
	for i := range chatters {
		repeat(fmt.Sprint("chatter ", i), time.Second, func(dice *rand.Rand, round int) {
			id, order := s.newID("chat"), "hello"
			if dice.IntN(3) > 0 {
				order = pick(dice, s.nodes).order(id, briefly(dice))
			}
			session := fmt.Sprint("chatter-", i)
			if i%2 == 1 { // the others' transcripts are cut, and these are removed
				session += fmt.Sprint("-", round/sessionLength)
			}
			if s.chat(verdict.Chat{ID: id}, session, order); (round+1)%sessionLength == 0 {
				s.reset(session)
			}
		})
	}
	for i := range callers {
		repeat(fmt.Sprint("caller ", i), 500*time.Millisecond, func(dice *rand.Rand, _ int) { pick(dice, s.nodes).call(verdict.Call{}, briefly(dice)) })
	}
	for _, p := range s.probes {
		repeat("caller of "+p.name, time.Second, func(dice *rand.Rand, _ int) { p.call(verdict.Call{}, briefly(dice)) })
		repeat("emitter of "+p.name, 100*time.Millisecond, func(*rand.Rand, int) { p.emit() })
	}
	repeat("emitter", 100*time.Millisecond, func(dice *rand.Rand, _ int) { pick(dice, s.wired).emit() })
	repeat("trespasser", 500*time.Millisecond, func(dice *rand.Rand, _ int) { pick(dice, s.wired).trespass(pick(dice, []string{"lock", "heater"})) })
	// The other nodes are killed and halted, and their drills move their sensors.
	repeat("weather", 250*time.Millisecond, func(dice *rand.Rand, _ int) { pick(dice, s.hosts[0].wired).cross() })
	repeat("photographer", 2*time.Second, func(dice *rand.Rand, _ int) { pick(dice, s.probes).snap() })
	desk := s.t.TempDir()
	repeat("courier", 2*time.Second, func(dice *rand.Rand, _ int) { pick(dice, s.probes).copyBothWays(desk, dice.IntN(parcels)) })
}

// briefly is how long a command takes. Some last, so that faults find them under way.
func briefly(dice *rand.Rand) time.Duration {
	return pick(dice, []time.Duration{0, 0, 0, 500 * time.Millisecond})
}

func noise(seed, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(content)
	return content
}

func parcel(number int) []byte { return noise(number, 512<<10) }

// copyBothWays sends a parcel with `tendril cp`, and fetches it back.
func (p *probe) copyBothWays(desk string, number int) {
	there, remote := filepath.Join(p.world, "drop", parcelName), p.name+":drop/"+parcelName
	out, back := filepath.Join(desk, "out"), filepath.Join(desk, "back")
	rig.Write(p.t, out, string(parcel(number)))
	if p.copy(out, remote, there, number) {
		p.copy(remote, back, back, number)
	}
}

func (p *probe) copy(from, to, landing string, number int) bool {
	seen := verdict.Transfer{What: "the copy of " + from + " to " + to, Done: p.hub.CLI("cp", from, to).Code == 0}
	arrived, err := os.ReadFile(landing)
	seen.Exact, seen.Torn = bytes.Equal(arrived, parcel(number)), err == nil
	for i := range parcels {
		seen.Torn = seen.Torn && !bytes.Equal(arrived, parcel(i))
	}
	p.note(func(r *verdict.Record) { r.Transfers = append(r.Transfers, seen) })
	return seen.Done
}

func (p *probe) snap() {
	result := p.hub.Client.Call(p.t.Context(), p.name, "camera.snap", nil, false)
	seen := verdict.Transfer{What: "a picture from " + p.name, Picture: true, Done: result.Error == nil}
	if result.Media != nil {
		content, err := p.hub.Client.Download(p.t.Context(), result.Media.SHA256)
		picture, damage := jpeg.Decode(bytes.NewReader(content))
		seen.Done, seen.Exact = err == nil, damage == nil && picture.Bounds().Dx() == viewSide
	}
	p.note(func(r *verdict.Record) { r.Transfers = append(r.Transfers, seen) })
}
