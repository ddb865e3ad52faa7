// Package suggest finds the name that someone probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// Closest returns the known name nearest to name, if any is near enough to be a
// slip of the hand. Case, hyphens and underscores do not count.
const (
	// maxTypedBytes bounds the work of comparing. A longer name is no typo.
	maxTypedBytes = 100
	// minPartBytes is the length from which a name counts as close to one that contains it.
	minPartBytes = 4
	// fewNames is how many known names can be read at a glance, and maxListedNames is the most that a hint lists.
	fewNames       = 8
	maxListedNames = 40
)

// Closest returns the known name that is nearest to name, if any is near enough for name to be a
// typo. Case, spaces, hyphens and underscores do not count.
func Closest(name string, known []string) (string, bool) {
	typed := fold(name)
	if len(typed) > maxTypedBytes {
		return "", false
	}
	maxDistance := max(1, len(typed)/3)
	best, bestDistance := "", maxDistance+1
	for _, candidate := range known {
		folded := fold(candidate)
		d := distance(typed, folded)
		if oneContainsOther(typed, folded) {
			d = min(d, maxDistance)
		}
		if d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

func oneContainsOther(a, b string) bool {
	return min(len(a), len(b)) >= minPartBytes && (strings.Contains(a, b) || strings.Contains(b, a))
}

// Hint returns the end of a sentence about an unknown name. It suggests the closest known name,
// or else lists them all.
func Hint(name string, known []string) string {
	closest, isClose := Closest(name, known)
	// A name that adds much to one of a few choices, as combineBySql does to combine, is probably
	// a choice that we lack, and not a typo. The whole list is then more help.
	isOtherChoice := len(known) <= fewNames && len(fold(name)) > len(fold(closest))+2
	if isClose && !isOtherChoice {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	if len(known) == 0 {
		return "; there are none"
	}
	if len(known) > maxListedNames {
		return ""
	}
	return "; the choices are " + strings.Join(known, ", ")
}

// fold removes the differences between names that do not count.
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
	// These are the last three rows of the usual table. row[j] is the distance from a[:i] to b[:j].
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
