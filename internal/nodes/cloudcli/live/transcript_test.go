//go:build cloudcli

package live

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestATurnIsLoggedAsATranscript(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			u := chatter(t)
			u.do("conversation send", "provider", provider, "projectPath", u.folder(), "message", u.runs("echo $((6 * 7))"), "permissionMode", "bypassPermissions", "confirm", "execute")
			var executions []struct{ ID string }
			u.Nightherd("executions", "list", "--json").WantCode(0).Decode(&executions)
			texts, calls := map[string]string{}, map[string]string{}
			for line := range strings.Lines(u.Nightherd("logs", executions[0].ID, "--json").WantCode(0).Stdout) {
				var event struct{ Part, Call, Text string }
				must(t, json.Unmarshal([]byte(line), &event))
				texts[event.Part], calls[event.Part] = texts[event.Part]+event.Text, event.Call
			}
			u.contains(texts["call"], "6 * 7")
			u.contains(texts["result"], "42")
			u.equal(calls["result"], calls["call"])
			u.equal(texts["message"], "Ran it.")
		})
	}
}
