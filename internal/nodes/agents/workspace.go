package agents

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func checkWorkspace(args node.Args, refuse func(field, message string)) {
	switch {
	case !args.Has("workspace"):
	case args.Has("working_directory"):
		refuse("working_directory", "a step works in a workspace or in a folder; leave one out")
	case args.String("sandbox") == string(sandbox.None):
		refuse("workspace", `it cannot be used with sandbox: "none"`)
	}
}

// place has a request work in the node's workspace, if it names one. It returns the folder
// to work in.
func place(call *node.Call, args node.Args, req *agent.Request) (dir string, err error) {
	if !args.Has("workspace") {
		return args.String("working_directory"), nil
	}
	if req.Workspace, err = isolation.Workspace(call, args.String("workspace")); err != nil {
		return "", err
	}
	return req.Workspace.Tree(), nil
}

// noteWorkspace adds to a turn's result where its work is.
func noteWorkspace(json *value.Object, r *agent.Result) {
	if r.Workspace == "" {
		return
	}
	json.Merge(value.NewObject("workspace", r.Workspace, "patch_file", nil))
	if r.Patch == "" {
		return
	}
	if json.Set("patch_file", r.Patch); r.Kind != "" {
		r.Problem = fmt.Sprintf("%s\nIts change so far is in %s", r.Problem, r.Patch)
	}
}
