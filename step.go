package nightherd

import (
	"context"
	"maps"
	"reflect"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
)

// A Mount shows a file or folder of the host in a sandbox.
type Mount struct {
	Source string
	// Destination is its absolute path in the sandbox. The default is the source's own.
	Destination string
	Writable    bool
}

// A SandboxLevel is "none", "minimal", "standard", "strict" or "paranoid". Any other is refused.
type SandboxLevel string

// A NetworkMode is "host", "isolated", "loopback" or "allowlist". Any other is refused.
type NetworkMode string

// Enforced says what really held for a step, which depends on the host.
type Enforced struct {
	Level   SandboxLevel `json:"level"`
	Network NetworkMode  `json:"network"`
	// User is "caller", "unprivileged" or "root".
	User string `json:"user"`
	// Namespaces are those that were the step's own, such as "pid" and "net".
	Namespaces []string `json:"namespaces"`
	// Seccomp is "none", "basic" or "full".
	Seccomp string `json:"seccomp"`
	// Landlock lists what that has closed.
	Landlock []string `json:"landlock"`
	// Limits has each of "memory", "processes", "threads" and "cpus" that applied.
	Limits map[string]Limit `json:"limits"`
}

// A Limit is one that a step was held to.
type Limit struct {
	// Max is in bytes, for memory.
	Max float64 `json:"max"`
	// Mechanism is what enforced it, such as "cgroup v2" or "polling".
	Mechanism string `json:"mechanism"`
}

func mounts(given []Mount) (list []Params) {
	for _, m := range given {
		list = append(list, Params{"source": m.Source, "destination": m.Destination, "readWrite": m.Writable})
	}
	return list
}

// A field is one of an [Agent] or a [Command].
type field struct {
	name  string
	value any
}

// overlay returns the parameters for the fields that are set, with others on top, and the
// [Node.wording] that names the fields of the owner.
func overlay(owner string, fields map[string]field, others Params) (params Params, wording []string) {
	params = Params{}
	for param, f := range fields {
		if _, overridden := others[param]; overridden {
			continue
		} else if !reflect.ValueOf(f.value).IsZero() {
			params[param] = f.value
		}
		for _, next := range []string{":", ".", "["} {
			wording = append(wording, "parameters."+param+next, owner+"."+f.name+next)
		}
	}
	maps.Copy(params, others)
	return params, wording
}

// runAlone runs a graph of one node, and sees it through its waits.
func runAlone[Result any](ctx context.Context, r *Runner, n Node) (*Result, error) {
	w, err := r.build(ctx, Graph{Name: n.Name, Nodes: []Node{n}}, true)
	if err != nil {
		return nil, err
	}
	stay := func(context.Context, execution.Execution, *execution.Approval) bool { return true }
	e, err := w.run(ctx, nil, service.Options{OnWait: stay})
	result := new(Result)
	switch {
	case err == nil:
		if err = e.Decode(result); err != nil {
			return nil, err
		}
	case e == nil || e.partial == nil || decode(e.partial, result) != nil:
		return nil, err
	}
	return result, err
}
