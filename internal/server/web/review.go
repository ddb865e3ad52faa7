package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

const (
	// wholeInItem is a size below which the diff in an item cannot have been cut.
	wholeInItem = 200 << 10
	maxPatch    = 16 << 20
	maxComment  = 10_000
)

// candidate is one workspace's change, as a verify node has judged it.
type candidate struct {
	node.Args
	Chosen, Shown bool
}

type check struct {
	node.Args
	Title, Log string
}

// ends reports whether a question's details end with the candidate's change.
func (c candidate) ends(details string) bool {
	diff := c.Nested("change").String("diff")
	return diff != "" && strings.HasSuffix(details, diff)
}

// choose returns the workspace that a question is about, or else the best.
func choose(all []candidate, best, details string) string {
	chosen := best
	for _, c := range slices.Backward(all) {
		if c.ends(details) {
			if chosen = c.String("workspace"); chosen == best {
				break
			}
		}
	}
	return chosen
}

// candidates returns those of the last verdicts, and which of them is to be shown.
func (r *record) candidates(asked, details string) (all []candidate, shown *candidate) {
	best := ""
	if items := r.last("bestOf", "workspace"); items != nil {
		best = items[0].String("workspace")
	}
	for _, item := range r.last("verify", "change") {
		all = append(all, candidate{Args: item})
	}
	if all == nil {
		return nil, nil
	}
	best = choose(all, best, details)
	for i := range all {
		all[i].Chosen = all[i].String("workspace") == best
	}
	shown = &all[max(0, slices.IndexFunc(all, func(c candidate) bool { return c.String("workspace") == cmp.Or(asked, best) }))]
	shown.Shown = true
	return all, shown
}

// bounded keeps the start of what is written to it.
type bounded struct{ kept bytes.Buffer }

func (b *bounded) Write(p []byte) (int, error) {
	if b.kept.Len() > maxPatch {
		return 0, io.ErrShortWrite
	}
	return b.kept.Write(p)
}

// diff returns a candidate's change, with the files that need a closer look first.
func (v *visit) diff(r *record, c *candidate) diff {
	patch, cut := c.Nested("change").String("diff"), false
	if len(patch) >= wholeInItem {
		var whole bounded
		err := v.Executions.File(v.ctx, &whole, r.ID, r.fileName(c.String("patch_file")))
		if cut = err != nil; whole.kept.Len() > len(patch) {
			patch = v.Redactor.Text(whole.kept.String())
		}
	}
	d := parseDiff(patch)
	d.Cut = d.Cut || cut
	var flagged, rest []*changedFile
	tests, protected := c.Strings("test_edits"), c.Strings("protected")
	for _, f := range d.Files {
		is := func(name string) bool { return visible(name) == f.Path || visible(name) == f.From }
		if f.Test, f.Protected = slices.ContainsFunc(tests, is), slices.ContainsFunc(protected, is); f.Test || f.Protected {
			flagged = append(flagged, f)
		} else {
			rest = append(rest, f)
		}
	}
	d.Files = slices.Concat(flagged, rest)
	return d
}

func (v *visit) review() error {
	r, err := v.load()
	if err != nil {
		return err
	}
	questions := r.questions()
	d := data{"E": r, "Questions": questions, "Published": r.last("publish", "branch")}
	asked := question{}
	if i := slices.IndexFunc(questions, func(q question) bool { return q.Open && q.ID == cmp.Or(v.r.FormValue("approval"), q.ID) }); i >= 0 {
		asked = questions[i]
		d["Asked"] = asked
	}
	all, shown := r.candidates(v.r.FormValue("candidate"), asked.Details)
	d["Candidates"], d["Details"], d["Unfold"] = all, asked.Details, true
	if shown != nil {
		var checks []check
		for _, run := range [][2]string{{"before", "Before the change"}, {"after", "After the change"}, {"with_original_tests", "With the original tests"}} {
			if c := (check{Args: shown.Nested(run[0]), Title: run[1]}); c.Object != nil {
				if name := r.fileName(c.String("log_file")); name != "" {
					c.Log = r.fileLink(name)
				}
				checks = append(checks, c)
			}
		}
		d["Shown"], d["Checks"], d["Diff"], d["Patch"] = shown, checks, v.diff(r, shown), r.fileLink(r.fileName(shown.String("patch_file")))
		// A question may be about something else than the last change.
		if i := slices.IndexFunc(all, func(c candidate) bool { return c.Chosen && c.ends(asked.Details) }); i >= 0 {
			d["Details"], d["Unfold"] = strings.TrimSpace(strings.TrimSuffix(asked.Details, all[i].Nested("change").String("diff"))), false
		}
	} else if words, patch, found := strings.Cut("\n"+asked.Details, "\ndiff --git "); found {
		// Nothing vouches for this patch, and text can hide where a real one has only headers.
		d["Details"], d["Diff"], d["Whole"] = strings.TrimSpace(words), parseDiff("diff --git "+patch), asked.Details
	}
	return v.show("review", "Review "+r.Workflow, d)
}

// decide settles the very question that the page showed, and not whichever is open by now.
func (v *visit) decide() error {
	r, err := v.load()
	if err != nil {
		return err
	}
	questions := r.questions()
	i := slices.IndexFunc(questions, func(q question) bool { return q.ID == v.text("approval") })
	if i < 0 {
		return fmt.Errorf("approval %q: %w", v.text("approval"), store.ErrNotFound)
	}
	d := node.Decision{By: v.caller.Name, Comment: strings.TrimSpace(v.text("comment"))}
	switch choice := v.text("choice"); {
	case utf8.RuneCountInString(d.Comment) > maxComment:
		return invalid(fmt.Errorf("a comment has up to %d characters", maxComment))
	case choice == "approve":
		d.Approved = true
	case choice == "reject" && questions[i].Loops:
		d.Comment = "" // with one, the workflow would try again
	case choice == "send-back" && d.Comment == "":
		return invalid(errors.New("say in the comment what the agent is to do"))
	case choice != "reject" && choice != "send-back":
		return invalid(errors.New("the choice is approve, reject or send-back"))
	}
	if _, err := v.Executions.Decide(v.ctx, questions[i].ID, d); err != nil {
		return err
	}
	return v.goTo(r.Path())
}
