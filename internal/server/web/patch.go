package web

// A workspace has one file for its patch, which each turn of an agent overwrites. So that file is used only
// where the diff in a verdict will not do, and only if nothing has worked in the workspace since.

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// maxPatchBytes is how much of a patch's file the review reads.
const maxPatchBytes = 16 << 20

// patch is the change that one verdict is about.
type patch struct {
	// diff is the verdict's own. It may be cut short, has no binary data, and has its secrets masked.
	diff string
	// file is the name of the execution's file with the exact change. It is "" if that may have another by now.
	file string
}

func (e *executionView) patchOf(j judgement) patch {
	p := patch{diff: j.item.Nested("change").String("diff")}
	if !e.mayHaveChangedSince(j) {
		p.file = e.fileName(j.item.String("patch_file"))
	}
	return p
}

// mayHaveChangedSince reports whether a process has run in a workspace after a verdict on it, or may have.
func (e *executionView) mayHaveChangedSince(j judgement) bool {
	isInWorkspace := func(item value.Item) bool { return item.Failed || item.JSON.Get("workspace") == j.workspace() }
	hasTouchedIt := func(step *engine.Step) bool {
		return e.startsProcess(e.typeOfStep(step)) && (step.Error != "" || slices.ContainsFunc(step.Items(), isInWorkspace))
	}
	isAtWork := e.hasUnfinishedStep() && e.startsProcess(e.typeOfNode(e.Step))
	return isAtWork || slices.ContainsFunc(e.steps[j.step+1:], hasTouchedIt)
}

// diffIsExact reports whether git can apply the diff, and get the very files that were judged.
func (p patch) diffIsExact() bool {
	hasLostSomething := strings.Contains(p.diff, "\nBinary files ") || strings.Contains(p.diff, secret.Mask) ||
		strings.ContainsRune(p.diff, utf8.RuneError)
	return !hasLostSomething && !workspace.IsCut(p.diff)
}

// patchLink returns "" if the change is empty, or is no longer to be had.
func (e *executionView) patchLink(j judgement) string {
	if p := e.patchOf(j); p.diff == "" || !p.diffIsExact() && p.file == "" {
		return ""
	}
	return e.Link() + "/patch?" + url.Values{"step": {e.steps[j.step].Key}, "candidate": {j.workspace()}}.Encode()
}

// sendPatch answers with the change that a page has shown, and not with whichever is the latest by now.
func (s *Site) sendPatch(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	judgements := e.judgements()
	i := slices.IndexFunc(judgements, func(j judgement) bool {
		return e.steps[j.step].Key == r.FormValue("step") && j.workspace() == r.FormValue("candidate")
	})
	if i < 0 || e.patchLink(judgements[i]) == "" {
		return fmt.Errorf("the patch of that change: %w; open the review again", store.ErrNotFound)
	}
	p := e.patchOf(judgements[i])
	name := execution.ShortID(e.ID) + "-" + judgements[i].workspace() + ".patch"
	if !p.diffIsExact() {
		return s.sendFileAs(r, e.ID, p.file, name)
	}
	_, _ = io.WriteString(&download{ResponseWriter: r.response, fileName: name}, p.diff) // The visitor may have gone.
	return nil
}

// readPatch returns as much of a patch as can be had for showing.
func (s *Site) readPatch(ctx context.Context, executionID string, p patch) (text string, isWhole bool) {
	if !workspace.IsCut(p.diff) {
		return p.diff, true
	}
	if p.file == "" {
		return p.diff, false
	}
	var file patchBuffer
	err := s.Executions.File(ctx, &file, executionID, p.file)
	if file.content.Len() <= len(p.diff) {
		return p.diff, false
	}
	return s.Redactor.Text(file.content.String()), err == nil
}

// patchBuffer keeps what is written to it, and fails once it has more than maxPatchBytes.
type patchBuffer struct{ content bytes.Buffer }

func (b *patchBuffer) Write(p []byte) (int, error) {
	if b.content.Len() > maxPatchBytes {
		return 0, io.ErrShortWrite
	}
	return b.content.Write(p)
}
