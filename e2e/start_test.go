package e2e

import "testing"

// The run's JavaScript is started ahead of its first step.
func TestASubworkflowDoesNotShareItsCallersJavaScript(t *testing.T) {
	h := newHost(t)
	h.Write("sub.json", chain(says("Inner", "typeof mark")))
	main := h.Write("main.json", chain(says("Before", "(globalThis.mark = 1, 0)"), calls("sub", nil), says("After", "[$json.said, typeof mark].join()")))
	wantFields(t, h.Nightherd("run", main).Item(), object{"said": "undefined,number"})
}
