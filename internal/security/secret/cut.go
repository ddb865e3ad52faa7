package secret

import (
	"bytes"
	"slices"
	"strings"
)

// A part of a secret is not recognised, and so is never masked. Whoever cuts exact text short must
// therefore also drop what is left of a secret beside the cut.

// TrimCut returns data that has been cut short, without an end that could be the start of a secret.
func (r *Redactor) TrimCut(data []byte) []byte {
	patterns := r.allPatterns()
	end := len(data) - unfinishedLength(data, patterns)
	// The new end must not go through a whole secret either.
	for _, m := range slices.Backward(findMatches(data, end, patterns)) {
		if m.start < end && end < m.end {
			end = m.start
		}
	}
	return data[:end]
}

// trimStart is [Redactor.TrimCut] for data whose start has been cut off.
func (r *Redactor) trimStart(data []byte) []byte {
	patterns := r.allPatterns()
	start := 0
	for _, p := range patterns {
		for length := min(len(p.form)-1, len(data)); length > start; length-- {
			if bytes.HasSuffix(p.form, data[:length]) {
				start = length
			}
		}
	}
	for _, m := range findMatches(data, len(data), patterns) {
		if m.start < start && start < m.end {
			start = m.end
		}
	}
	return data[start:]
}

// TrimCuts takes a text in which mark stands for parts that were left out. It drops what could be
// a part of a secret on either side of each mark.
func (r *Redactor) TrimCuts(text, mark string) string {
	pieces := strings.Split(text, mark)
	for i := 1; i < len(pieces); i++ {
		pieces[i-1] = string(r.TrimCut([]byte(pieces[i-1])))
		pieces[i] = string(r.trimStart([]byte(pieces[i])))
	}
	return strings.Join(pieces, mark)
}
