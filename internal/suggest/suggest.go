// Package suggest finds the name that someone probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// Closest returns the known name nearest to name, if any is near enough to be a
// slip of the hand. Case, hyphens and underscores do not count.
func Closest(name string, known []string) (string, bool) {
	typed := fold(name)
	if len(typed) > 100 {
		return "", false
	}
	best, bestDistance := "", max(1, len(typed)/3)+1
	for _, candidate := range known {
		folded := fold(candidate)
		d := distance(typed, folded)
		if len(typed) >= 4 && len(folded) >= 4 && (strings.Contains(folded, typed) || strings.Contains(typed, folded)) {
			d = min(d, max(1, len(typed)/3))
		}
		if d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// Hint completes a sentence about an unknown name: with the closest known one,
// or else with all of them. A name that only adds to one of a few is more likely
// another choice than a slip, as combineBySql is beside combine.
func Hint(name string, known []string) string {
	if best, ok := Closest(name, known); ok && (len(known) > 8 || len(fold(name)) <= len(fold(best))+2) {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	if len(known) == 0 {
		return "; there are none"
	}
	if len(known) > 40 {
		return ""
	}
	return "; the choices are " + strings.Join(known, ", ")
}

func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(s))
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(previous[j]+1, row[j-1]+1, replace)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
