// Package words splits text.
package words

import "strings"

// Split returns the words of a text.
func Split(text string) []string { return strings.Split(text, " ") }
