// Package agents has the nodes that run a coding agent: one for each adapter, one whose agent is a parameter,
// and one in the form of n8n's community node.
//
// Package agent runs a single turn. This package sees an item through as many turns as it takes: it falls back
// to other agents, waits for usage limits and refused logins, and continues a conversation after a crash.
// That work begins in item.go.
package agents

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

// Node describes the node that runs a's CLI.
func Node(a *agent.Adapter, runner *agent.Runner) *node.Type {
	e := &executor{adapter: a, runner: runner}
	t := &node.Type{
		Name:       "n8n-nodes-nightherd." + a.Node,
		Summary:    fmt.Sprintf("Runs %s (`%s`) on a folder, once for each item.", a.Title, a.Binary),
		Doc:        fmt.Sprintf("Tested with version %s. [Agents](agents.md) explains logins, conversations and failures.", a.Tested),
		Versions:   []float64{1},
		Effects:    true,
		Concurrent: true,
		Requires:   []string{a.Binary},
		// Any of them may be for an agent in fallback.
		Credentials: credential.ModelTypes(),
		Params:      params(a),
		Fields:      resultFields(),
		Form:        form(a),
		Flow:        node.Makes,
		Permissions: e.permissions,
		Check:       e.check,
		Run:         e.run,
	}
	if a.Tested == "" {
		t.Summary += " Untested."
		t.Doc = "**Untested with the real CLI:** it was written from documentation, and the tests run a stand-in. " +
			"See [Agents](agents.md#the-agents)."
	}
	return t
}

// form describes the node's form in n8n's editor.
func form(a *agent.Adapter) *node.Form {
	f := &node.Form{
		Title:    a.Title,
		Upfront:  []string{"agent", "system_prompt", "model", "timeout_seconds"},
		Required: []string{"working_directory"},
		Omit:     []string{"workspace", "read_only", "follow_up"},
		Long:     []string{"prompt", "system_prompt"},
		JSON:     []string{"allowed_tools"},
		Keys:     credential.ModelTypes(),
		Labels:   map[string]string{"auth.env": "Key in the Environment"},
	}
	if own := a.Credentials(""); len(own) == 1 {
		f.OwnKey = own[0]
	}
	return f
}
