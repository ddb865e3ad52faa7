package testedits

import (
	"regexp"
	"sync"
)

// regexps holds each regular expression that has been needed so far, under its source. Compiling them all
// at package initialisation would slow every start down, and compiling them for each file every large change.
var regexps sync.Map

// compile returns a regular expression whose source is a constant of this package.
func compile(source string) *regexp.Regexp {
	known, ok := regexps.Load(source)
	if !ok {
		known, _ = regexps.LoadOrStore(source, regexp.MustCompile(source))
	}
	return known.(*regexp.Regexp)
}
