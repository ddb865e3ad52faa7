package isolation

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// EnvParam describes a set of environment variables.
func EnvParam(doc string) node.Param {
	return node.Param{Name: "env", Kind: node.Map, Of: &node.Param{Kind: node.String}, Doc: doc}
}

// Env reads an [EnvParam].
func Env(args node.Args) map[string]string {
	env := map[string]string{}
	for name, v := range args.Nested("env").All() {
		env[name] = value.Text(v)
	}
	return env
}

// GuardEnv guards the variables of an [EnvParam] through which programs can be made to run code.
func GuardEnv(p *node.Permissions, args node.Args) {
	for name := range args.Nested("env").All() {
		if shell.ChoosesCode(name) {
			p.Guard(node.Guard{As: "the variable " + name + ", which chooses code to run", Instead: "Set it in the workflow"}, "env."+name)
		}
	}
	// No variable has this name, so only an expression that gives all of env overlaps it.
	p.Guard(node.Guard{As: "the names of environment variables", Instead: "Name each variable in the workflow"}, "env.=")
}
