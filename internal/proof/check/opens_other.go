//go:build !linux

package check

// openWatcher reports nothing. Only Linux has the sandbox that a check needs.
type openWatcher struct{}

func watchOpens(string, []string) *openWatcher { return nil }

func (*openWatcher) finish() []string { return nil }
