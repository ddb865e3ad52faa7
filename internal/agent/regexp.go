package agent

import (
	"regexp"
	"sync"
)

// lazyRegexp compiles a pattern when it is first used, so that a command which runs no agent does not pay for it.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
