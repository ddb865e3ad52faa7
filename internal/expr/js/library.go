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
	//go:embed thirdparty/showdown-2.1.0/showdown.min.js
	showdown string
)

// These cache bytecode, by a library's name and by an expression's source. Compiling takes several
// times as long as running, and every execution and run of a Code node has a new runtime.
var libraries, expressions sync.Map

// libraryLine is the line number at which a library is made to start. A library and a script have
// the same name in a stack, so only the line tells them apart.
const libraryLine = 100_000

// load is the global __load.
func (r *local) load(args []any) (any, error) {
	name := fmt.Sprint(args...)
	switch name {
	case "intl":
		return nil, intl.Register(r.vm)
	case "luxon":
		return nil, r.run(name, luxon, "luxon")
	case "jmespath":
		return nil, r.run(name, jmespath, "exports")
	case "showdown":
		return nil, r.run(name, showdown, "showdown")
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

// again is the global __again. It compiles bytecode only the second time that it sees a source,
// because a process that needs the source only once is quicker without.
func (r *local) again(args []any) (any, error) {
	source := fmt.Sprint(args...)
	if _, seen := expressions.LoadOrStore(source, nil); !seen {
		return false, nil
	}
	return true, r.evaluate(&expressions, source, func() string { return "globalThis.__value = (" + source + "\n)" })
}

// evaluate runs the bytecode that is cached under key. If there is none, it first compiles source.
func (r *local) evaluate(cache *sync.Map, key string, source func() string) error {
	cached, _ := cache.Load(key)
	bytecode, ok := cached.([]byte)
	if !ok {
		var err error
		bytecode, err = r.vm.Compile(strings.Repeat("\n", libraryLine)+"void ("+source()+")", quickjs.EvalGlobal)
		if err != nil {
			return err
		}
		cache.Store(key, bytecode)
	}
	_, err := r.vm.EvalBytecode(bytecode)
	return err
}
