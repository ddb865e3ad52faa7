package testedits

import "slices"

// answerFiles are the extensions of recorded output. Source code and documents are not among them:
// a check compares those to see that they have been generated afresh, and they change with the code.
const answerFiles = ".txt .out .output .ok .ref .exp .stdout .stderr .csv .tsv"

// findAnswer notes the file with which a command compares some output, by diff or cmp. If both sides
// are in the repository, or the file is the command's input too, it may be what needs the repair.
func (s *scriptFinder) findAnswer(words []string, folder string) {
	start := slices.IndexFunc(words, func(word string) bool { return word == "diff" || word == "cmp" })
	if start < 0 || slices.Contains(words[:start], "git") {
		return
	}
	var compared []string
	for _, word := range words[start+1:] {
		if slices.Contains(words[:start], word) {
			continue
		}
		names := s.candidates(word, folder)
		if i := slices.IndexFunc(names, s.exists); i >= 0 {
			compared = append(compared, names[i])
		}
	}
	if len(compared) == 1 && hasExtension(compared[0], answerFiles) {
		s.roles[compared[0]] = answersCheck
	}
}

// exists reports whether the original code has a file. It counts as one of the lookups.
func (s *scriptFinder) exists(name string) bool {
	if len(s.looked) == maxScriptLookups {
		return false
	}
	s.looked[use{name: name, previous: "diff"}] = true
	_, ok := s.change.Before(name)
	return ok
}
