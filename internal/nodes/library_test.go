package nodes_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
)

func TestALibraryFindsWhatItsWholeListDoes(t *testing.T) {
	library := nodes.NewLibrary(nodes.Services{}, node.Types{{Name: "acme.greet"}, {Name: "acme.set"}})
	all := library.All()
	for _, typ := range all {
		for _, name := range []string{typ.Name, typ.ShortName(), "@scope/" + typ.Name, "other." + typ.ShortName(), typ.Name + "s"} {
			if library.Find(name) != all.Find(name) {
				t.Errorf("%q is not found as in the list; is the name beside %s right?", name, typ.Name)
			}
		}
	}
}
