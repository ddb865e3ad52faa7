package proof

import (
	"fmt"
	"slices"
)

// MaxTrials is how often the check may be run to find out which untracked files it needs.
const MaxTrials = 64

// Unneeded returns those of some files that a check passes without. The check is known to pass
// with all of them, and passesWithout runs it without the given ones.
//
// That takes one run if none is needed. Otherwise the files are halved until the needed ones stand alone.
func Unneeded(files []string, passesWithout func(files []string) (bool, error)) ([]string, error) {
	s := &search{passesWithout: passesWithout}
	if err := s.tryWithout(files); err != nil {
		return nil, err
	}
	// A file may have been needed only by another that has been left out since.
	for s.doubtful > 0 {
		again := s.needed[:s.doubtful]
		s.needed = slices.Clone(s.needed[s.doubtful:])
		s.doubtful = 0
		for _, file := range again {
			if err := s.tryWithout([]string{file}); err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(s.unneeded)
	return s.unneeded, nil
}

type search struct {
	passesWithout    func(files []string) (bool, error)
	trials           int
	needed, unneeded []string
	// doubtful counts the files at the start of needed that were tried before the last file was left out.
	doubtful int
}

func (s *search) tryWithout(files []string) error {
	if len(files) == 0 {
		return nil
	}
	if s.trials == MaxTrials {
		return fmt.Errorf("%d runs of the check did not settle which untracked files it needs; "+
			"stage those that are part of the work with `git add`", MaxTrials)
	}
	s.trials++
	without := slices.Concat(s.unneeded, files)
	passes, err := s.passesWithout(without)
	switch {
	case err != nil:
		return err
	case passes:
		s.unneeded = without
		s.doubtful = len(s.needed)
		return nil
	case len(files) == 1:
		s.needed = append(s.needed, files[0])
		return nil
	}
	if err := s.tryWithout(files[:len(files)/2]); err != nil {
		return err
	}
	return s.tryWithout(files[len(files)/2:])
}
