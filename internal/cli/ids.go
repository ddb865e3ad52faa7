package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// maxMatchesShown is how many ids the error for an ambiguous one lists.
const maxMatchesShown = 5

// onExecution is [onBackend] for a command whose first argument is an execution's id, which may be abbreviated.
func onExecution(run func(ctx context.Context, b backend, args []string) error) func(*cobra.Command, []string) error {
	return onBackend(func(ctx context.Context, b backend, args []string) (err error) {
		args[0], err = resolveID(ctx, b, args[0])
		if err != nil {
			return err
		}
		return run(ctx, b, args)
	})
}

// resolveID returns the id of the one execution that an abbreviation stands for. If there is none,
// it returns the abbreviation, so that the next call reports that as it does any unknown id.
func resolveID(ctx context.Context, b backend, part string) (string, error) {
	matches, err := executionsMatching(ctx, b, part)
	if err != nil {
		return "", err
	}
	return onlyMatch(part, matches)
}

// resolveApprovalID is [resolveID] for an id that may also be that of an open approval.
func resolveApprovalID(ctx context.Context, b backend, part string) (string, error) {
	approvals, err := b.Approvals(ctx)
	if err != nil {
		return "", err
	}
	matches, err := executionsMatching(ctx, b, part)
	if err != nil {
		return "", err
	}
	for _, approval := range approvals {
		executionMatches := slices.ContainsFunc(matches, func(m idMatch) bool { return m.id == approval.Execution })
		if execution.Abbreviates(part, approval.ID) && !executionMatches {
			matches = append(matches, idMatch{id: approval.ID, about: "the approval " + approval.Node + " of " + approval.Workflow})
		}
	}
	return onlyMatch(part, matches)
}

// idMatch is something that an abbreviation could stand for.
type idMatch struct{ id, about string }

func executionsMatching(ctx context.Context, b backend, part string) ([]idMatch, error) {
	list, err := b.List(ctx, execution.Filter{AbbreviatedID: part, Limit: maxMatchesShown})
	var matches []idMatch
	for _, e := range list {
		if execution.Abbreviates(part, e.ID) {
			matches = append(matches, idMatch{id: e.ID, about: labelled(e.Workflow, e.Title)})
		}
	}
	return matches, err
}

func onlyMatch(part string, matches []idMatch) (string, error) {
	switch len(matches) {
	case 0:
		return part, nil
	case 1:
		return matches[0].id, nil
	}
	var lines []string
	for _, match := range matches[:min(len(matches), maxMatchesShown)] {
		lines = append(lines, match.id+"  "+match.about)
	}
	const message = "several ids match %q; give more of one, or its last %d characters. Among them are:\n%s"
	return "", badInput(fmt.Errorf(message, part, execution.ShortIDLength, strings.Join(lines, "\n")))
}
