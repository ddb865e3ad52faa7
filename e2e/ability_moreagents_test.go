//go:build moreagents

package e2e

import "testing"

func TestMoreAgentsLeaveAPathAfterAnAtSignAsText(t *testing.T) {
	moreAgents(t, theFour, "Done.", nil, func(t *testing.T, a *realAgent) {
		a.Write("notes.txt", "MARK_attached")
		a.Write("docs/example.com.md", "MARK_attached")
		a.Run(a.step(object{"prompt": "Look at @notes.txt and write to ann@example.com"})).Item()
		wantText(t, a.sent(), "@notes.txt and write to ann@example.com")
		wantNoText(t, a.sent(), "MARK_attached")
	})
}
