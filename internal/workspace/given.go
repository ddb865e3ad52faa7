package workspace

import "context"

// startFromComparedCommit turns the work since [Source.ComparedWith] into the change of the copies.
// They have been checked out with that work in them, so only the starting commit has to move.
func (s *Source) startFromComparedCommit(ctx context.Context) error {
	given, err := s.repository().git().treeOf(ctx, s.WorkingBase)
	if err != nil {
		return err
	}
	s.GivenTree = given
	s.Head = s.ComparedWith
	s.Base = s.ComparedWith
	// The user's untracked files are now part of the change.
	s.Untracked = nil
	s.Encrypted = nil
	return s.makeWorkingBase(ctx, s.userHasPointer)
}
