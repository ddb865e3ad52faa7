//go:build n8n

package n8n

import "testing"

func (w *world) editor(t *testing.T) {}
