package hold

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// oneHold is a store with one hold, and records how long after its opening each probe came.
type oneHold struct {
	Store
	hold   Hold
	probes []time.Duration
}

func (s *oneHold) Holds(context.Context) ([]Hold, error) { return []Hold{s.hold}, nil }

func (s *oneHold) ProbeHold(_ context.Context, _ Hold, next time.Time) error {
	s.probes = append(s.probes, time.Since(s.hold.Opened))
	s.hold.NextProbe = next
	s.hold.Probing = true
	return nil
}

// watchFor watches a new hold for a time, and returns its probes in seconds, and the log.
func watchFor(duration time.Duration, fingerprint Fingerprinter) (probes []int, log string) {
	store := &oneHold{hold: New(Account{Name: "work"}, "old", "credit", "Add credit")}
	var logged bytes.Buffer
	ctx, cancel := context.WithTimeout(context.Background(), duration)
	defer cancel()
	Watch(ctx, store, fingerprint, slog.New(slog.NewTextHandler(&logged, nil)))
	for _, after := range store.probes {
		probes = append(probes, int(after.Seconds()))
	}
	return probes, logged.String()
}

func TestAnUnchangedAccountIsProbedAtGrowingIntervalsAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		probes, log := watchFor(20*time.Minute, func(context.Context, Source) (string, bool) { return "old", true })
		if want := []int{16, 32, 64, 128, 256, 512, 812, 1112}; !slices.Equal(probes, want) {
			t.Errorf("the probes came after %v seconds, want %v", probes, want)
		}
		if strings.Count(log, "Add credit") != 1 {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestANewSecretIsProbedAtOnceAndOnlyOnce(t *testing.T) {
	for visible, want := range map[bool][]int{true: {2}, false: nil} {
		synctest.Test(t, func(t *testing.T) {
			probes, _ := watchFor(11*time.Second, func(context.Context, Source) (string, bool) { return "new", visible })
			if !slices.Equal(probes, want) {
				t.Errorf("with visible = %v, the probes came after %v seconds, want %v", visible, probes, want)
			}
		})
	}
}
