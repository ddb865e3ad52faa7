//go:build race

package testenv

// CapMemory does nothing under the race detector, which reserves far more memory than it uses.
func CapMemory() error { return nil }
