package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// watch learns which of a change's files a run opens. From that it tells whether the run has tested the
// change, or only the user's ignored files that were made before it.
type watch struct {
	files   []string
	premade []workspace.Premade
	// removed has those sources of the premade files that the change has removed.
	removed []string
	opens   *openWatcher
}

func startWatch(ctx context.Context, checkout *workspace.Checkout, files []string) (*watch, error) {
	w := &watch{files: files}
	if files == nil {
		return w, nil
	}
	var err error
	w.premade, err = checkout.Premade(ctx, testedits.Patterns())
	if err != nil {
		return nil, err
	}
	var watched []string
	for _, p := range w.premade {
		watched = append(watched, p.Path)
		for _, source := range p.Sources {
			if !checkout.Has(source) {
				w.removed = append(w.removed, source)
			}
		}
	}
	slices.Sort(watched)
	w.opens = watchOpens(checkout.Tree(), slices.Concat(files, slices.Compact(watched)))
	return w, nil
}

// finish adds what it has seen to an outcome, which may be nil.
func (w *watch) finish(outcome *Outcome) {
	unopened := w.opens.finish()
	if outcome == nil {
		return
	}
	outcome.Unopened = slices.DeleteFunc(slices.Clone(unopened), func(name string) bool { return !slices.Contains(w.files, name) })
	isOpened := func(name string) bool { return !slices.Contains(unopened, name) && !slices.Contains(w.removed, name) }
	for _, p := range w.premade {
		if isOpened(p.Path) && !slices.ContainsFunc(p.Sources, isOpened) {
			const doubt = "it has the ignored %s, which was made before the change, and it never opened the changed %s; " +
				"the check or the project's setup must make it anew"
			sources := strings.Join(p.Sources[:min(len(p.Sources), 5)], ", ")
			outcome.Results.Doubt = cmp.Or(outcome.Results.Doubt, fmt.Sprintf(doubt, p.Path, sources))
			return
		}
	}
}
