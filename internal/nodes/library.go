package nodes

import (
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// Library is a set of node types, each of which is described when it is first asked for.
// Describing all of them would take a tenth of a short run. It is safe for concurrent use.
type Library []entry

type entry struct {
	name     string // without its package
	describe func() *node.Type
}

// NewLibrary returns a program's own types, followed by the built-in ones.
func NewLibrary(s Services, own node.Types) Library {
	var l Library
	for _, t := range own {
		l = append(l, entry{withoutPackage(t.Name), func() *node.Type { return t }})
	}
	for _, e := range builtIn(s) {
		l = append(l, entry{e.name, sync.OnceValue(e.describe)})
	}
	return l
}

func withoutPackage(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// Find is [node.Types.Find].
func (l Library) Find(name string) *node.Type {
	var namesakes node.Types
	for _, e := range l {
		if e.name == withoutPackage(name) {
			namesakes = append(namesakes, e.describe())
		}
	}
	return namesakes.Find(name)
}

// ShortNames is [node.Types.ShortNames].
func (l Library) ShortNames() []string { return l.All().ShortNames() }

// All describes every type.
func (l Library) All() node.Types {
	types := make(node.Types, len(l))
	for i, e := range l {
		types[i] = e.describe()
	}
	return types
}
