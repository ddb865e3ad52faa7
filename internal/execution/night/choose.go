package night

import (
	"context"
	"slices"
)

// judge says what is wrong with some changes together, or returns "". The changes are given by the
// indexes of their tasks, and the last of them is the newcomer.
type judge func(ctx context.Context, changes []int) (problem string, err error)

// chooser finds as many changes as it can that pass together. Finding the most could take a run of the
// check for every subset, so it finds a set to which no further change could be added when that was tried.
type chooser struct {
	// merge is quick, and finds conflicts. check merges too, and then runs the check.
	merge, check judge
}

// choice is a set of changes that have passed together, and why each other one is not among them.
type choice struct {
	kept    []int
	leftOut map[int]string
}

// choose prefers the earlier of two changes that do not go together. But one early change may keep
// out several others, so it also tries giving those that it has left out the first places.
func (c chooser) choose(ctx context.Context, changes []int) (choice, error) {
	first, err := c.chooseInOrder(ctx, changes, 0)
	if err != nil || len(first.leftOut) < 2 {
		return first, err
	}
	leftOut := slices.DeleteFunc(slices.Clone(changes), func(change int) bool { return slices.Contains(first.kept, change) })
	second, err := c.chooseInOrder(ctx, slices.Concat(leftOut, first.kept), len(first.kept))
	if len(second.kept) > len(first.kept) {
		return second, err
	}
	return first, err
}

// chooseInOrder keeps each change that goes with those that it has kept so far. It runs no check, and
// keeps nothing, unless more than toBeat of them merge.
func (c chooser) chooseInOrder(ctx context.Context, changes []int, toBeat int) (choice, error) {
	result := choice{leftOut: map[int]string{}}
	var merging, conflicting []int
	for _, change := range changes {
		problem, err := c.merge(ctx, append(slices.Clone(merging), change))
		if err != nil {
			return result, err
		}
		if problem == "" {
			merging = append(merging, change)
		} else {
			conflicting = append(conflicting, change)
		}
	}
	if len(merging) <= toBeat && toBeat > 0 {
		return result, nil
	}
	if err := c.add(ctx, &result, merging); err != nil {
		return result, err
	}
	// What a change has conflicted with may have been left out since.
	for _, change := range conflicting {
		if err := c.add(ctx, &result, []int{change}); err != nil {
			return result, err
		}
	}
	return result, nil
}

// add keeps a group of changes if they all pass, and otherwise tries each half. So one bad change among
// many takes few runs of the check.
func (c chooser) add(ctx context.Context, result *choice, group []int) error {
	if len(group) == 0 {
		return nil
	}
	together := slices.Concat(result.kept, group)
	problem, err := c.check(ctx, together)
	switch {
	case err != nil:
		return err
	case problem == "":
		result.kept = together
		return nil
	case len(group) == 1:
		result.leftOut[group[0]] = problem
		return nil
	}
	half := len(group) / 2
	if err := c.add(ctx, result, group[:half]); err != nil {
		return err
	}
	return c.add(ctx, result, group[half:])
}
