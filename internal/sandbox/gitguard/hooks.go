package gitguard

import (
	"path/filepath"
	"regexp"
)

// lfsHook matches the hooks that Git LFS installs. Its message differs between versions, and may be
// any text in which the shell finds nothing to expand.
const lfsHook = `^#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ (echo|printf) >&2( "([\w .,:'/%()-]|\\n)*")+; exit 2; \}\n` +
	`git lfs (pre-push|post-checkout|post-commit|post-merge) "\$@"\n$`

// isStandardHook reports whether a file is one of Git LFS's own hooks. A step may add those, since
// without them a later push would leave the large files behind.
func isStandardHook(path string) bool {
	state := stateOf(path)
	match := regexp.MustCompile(lfsHook).FindStringSubmatch(state.content)
	return state.mode.IsRegular() && match != nil && match[len(match)-1] == filepath.Base(path)
}
