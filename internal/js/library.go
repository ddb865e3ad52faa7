package js

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"
	_ "time/tzdata" // for machines that have none

	"modernc.org/quickjs"
	"modernc.org/quickjs/intl"
)

// The libraries are their makers' releases, unchanged. Each has its licence beside it.
var (
	//go:embed thirdparty/luxon-3.7.2/luxon.min.js
	luxon string
	//go:embed thirdparty/jmespath-0.16.0/jmespath.js
	jmespath string
)

// compiled holds the bytecode of each library by name. Compiling Luxon takes four
// times as long as running it, and every run of a Code node has a new runtime.
var compiled sync.Map

// libraryLine is where a library starts. It has the same name in a stack as a script,
// so only the line tells them apart.
const libraryLine = 100_000

// load is the global __load.
func (r *local) load(args []any) (any, error) {
	switch name := fmt.Sprint(args...); name {
	case "intl":
		return nil, intl.Register(r.vm)
	case "luxon":
		return nil, r.run(name, luxon, "luxon")
	case "jmespath":
		return nil, r.run(name, jmespath, "exports")
	default:
		return nil, fmt.Errorf("there is no library %q", name)
	}
}

// run runs a library, which leaves what it offers in the variable named result.
func (r *local) run(name, source, result string) error {
	bytecode, ok := compiled.Load(name)
	if !ok {
		source = fmt.Sprintf("void (globalThis.__%s = ((exports) => {%s\nreturn %s })({}))", name, source, result)
		var err error
		if bytecode, err = r.vm.Compile(strings.Repeat("\n", libraryLine)+source, quickjs.EvalGlobal); err != nil {
			return err
		}
		compiled.Store(name, bytecode)
	}
	_, err := r.vm.EvalBytecode(bytecode.([]byte))
	return err
}
