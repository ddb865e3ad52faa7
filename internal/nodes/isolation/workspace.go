package isolation

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Workspace opens the one that the parameter of that name gives.
func Workspace(call *node.Call, id string) (*workspace.Workspace, error) {
	w, err := workspace.Open(call.ExecutionDir, id)
	if err != nil {
		return nil, node.Permanent(fmt.Errorf("parameters.workspace: %w", err))
	}
	HoldWorkspaces(call)
	return w, nil
}

// NeedWorkspaces notes that a step uses the execution's workspaces, which keeps it on the
// worker that has them.
func NeedWorkspaces(r *node.Permissions) { r.Reads = append(r.Reads, "its workspaces") }

// HoldWorkspaces has the execution release its workspaces when it is over.
func HoldWorkspaces(call *node.Call) {
	node.Keep(call.Shared, workspaces(""), workspaces(call.ExecutionDir))
}

type workspaces string

func (dir workspaces) Close() error { return workspace.Release(string(dir)) }
