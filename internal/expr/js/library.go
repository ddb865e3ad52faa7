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

// These hold bytecode, by a library's name and by an expression's source. Compiling takes several
// times as long as running, and every execution and run of a Code node has a new runtime.
var libraries, expressions sync.Map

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
	return r.evaluate(&libraries, name, func() string {
		return fmt.Sprintf("globalThis.__%s = ((exports) => {%s\nreturn %s })({})", name, source, result)
	})
}

// again is the global __again. A process that needs a source only once is quicker without bytecode.
func (r *local) again(args []any) (any, error) {
	source := fmt.Sprint(args...)
	if _, seen := expressions.LoadOrStore(source, nil); !seen {
		return false, nil
	}
	return true, r.evaluate(&expressions, source, func() string { return "globalThis.__value = (" + source + "\n)" })
}

// evaluate runs the bytecode that is kept under a key, which it first compiles if there is none.
func (r *local) evaluate(kept *sync.Map, key string, source func() string) (err error) {
	bytecode, _ := kept.Load(key)
	if bytecode == nil {
		if bytecode, err = r.vm.Compile(strings.Repeat("\n", libraryLine)+"void ("+source()+")", quickjs.EvalGlobal); err != nil {
			return err
		}
		kept.Store(key, bytecode)
	}
	_, err = r.vm.EvalBytecode(bytecode.([]byte))
	return err
}
