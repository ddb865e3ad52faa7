package isolation

import (
	"cmp"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Workspace opens the one that the parameter of that name gives.
func Workspace(call *node.Call, id string) (*workspace.Workspace, error) {
	w, err := workspace.Open(call.ExecutionDir, id)
	if err != nil {
		return nil, node.Permanent(fmt.Errorf("parameters.workspace: %w", err))
	}
	if source := call.Node.Source; source != nil && source.SharesWorkspace {
		w.Share()
	}
	for _, text := range w.Project.Secrets() {
		// The execution's redactor is told, since later steps hand on what this one prints.
		cmp.Or(call.Redactor.Parent(), call.Redactor).Add(text)
	}
	return w, nil
}

// UseProjectsMemory gives a step in a workspace the memory that the project's settings name, unless
// the step has the parameter of [AgentLimits].
func UseProjectsMemory(limits *sandbox.Limits, args node.Args, w *workspace.Workspace) {
	if megabytes := w.Project.MaxMemoryMB; megabytes > 0 && !args.Has(AgentLimits().MemoryName) {
		limits.Memory = int64(megabytes) << 20
	}
}

// NeedWorkspaces notes that a step uses the execution's workspaces, which keeps it on the
// worker that has them.
func NeedWorkspaces(r *node.Permissions) { r.Reads = append(r.Reads, "its workspaces") }
