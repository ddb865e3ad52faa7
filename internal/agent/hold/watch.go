package hold

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// reviewEvery is how soon a worker notices a new login or key.
const reviewEvery = 2 * time.Second

// Fingerprinter returns the fingerprint that an account's secret has now. It reports false if this
// process cannot see the secret, as with a login on another machine.
type Fingerprinter func(context.Context, Source) (fingerprint string, visible bool)

// Watch starts a probe of each hold whenever one is due or its secret has changed, until ctx ends.
// It logs each hold once when it opens, and once when it ends. Every worker that serves runs it.
func Watch(ctx context.Context, store Store, fingerprint Fingerprinter, log *slog.Logger) {
	w := &watcher{store: store, fingerprint: fingerprint, log: log}
	ticker := time.NewTicker(reviewEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := w.review(ctx); err != nil && ctx.Err() == nil {
			log.Warn("review the held logins and keys", "error", err)
		}
	}
}

type watcher struct {
	store       Store
	fingerprint Fingerprinter
	log         *slog.Logger
	// held has the accounts that were on hold at the last review.
	held map[string]bool
}

func (w *watcher) review(ctx context.Context) error {
	holds, err := w.store.Holds(ctx)
	if err != nil {
		return err
	}
	w.logChanges(holds)

	now := time.Now()
	var failures []error
	for _, h := range holds {
		if now.Before(h.NextProbe) && !w.hasNewSecret(ctx, h) {
			continue
		}
		interval := min(max(now.Sub(h.Opened), minProbeInterval), maxProbeInterval)
		failures = append(failures, w.store.ProbeHold(ctx, h, now.Add(interval)))
	}
	return errors.Join(failures...)
}

// hasNewSecret does not look while a probe is under way. That probe may renew the login, and each
// renewal would then start another probe.
func (w *watcher) hasNewSecret(ctx context.Context, h Hold) bool {
	if h.Probing {
		return false
	}
	fingerprint, visible := w.fingerprint(ctx, h.Source)
	return visible && fingerprint != h.Fingerprint
}

func (w *watcher) logChanges(holds []Hold) {
	held := map[string]bool{}
	for _, h := range holds {
		held[h.Name] = true
		if !w.held[h.Name] {
			w.log.Warn("steps are held until a login or key works again", "account", h.Name, "problem", h.Problem)
		}
	}
	for account := range w.held {
		if !held[account] {
			w.log.Info("steps are no longer held", "account", account)
		}
	}
	w.held = held
}
