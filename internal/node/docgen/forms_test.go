package docgen_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// folded writes JSON with a line for each property of a form, so that a change makes a readable diff.
func folded(v any, indent string) string {
	var members []string
	switch v := v.(type) {
	case *value.Object:
		for key, member := range v.All() {
			members = append(members, value.JSON(key)+": "+folded(member, indent+"\t"))
		}
		if !v.Has("type") && len(value.JSON(v)) > 200 {
			return "{\n\t" + indent + strings.Join(members, ",\n\t"+indent) + "\n" + indent + "}"
		}
	case []any:
		for _, member := range v {
			members = append(members, value.JSON(member))
		}
		if len(value.JSON(v)) > 200 {
			return "[\n\t" + indent + strings.Join(members, ",\n\t"+indent) + "\n" + indent + "]"
		}
	}
	return value.JSON(v)
}

func TestTheFormsOfTheN8nPackageSayWhatTheDescriptionsSay(t *testing.T) {
	const path = "../../../integrations/n8n/nodes/Nightherd/forms.json"
	want := folded(docgen.Forms(nodes.All(nodes.Services{})), "") + "\n"
	got, err := os.ReadFile(path)
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if string(got) != want {
		t.Errorf("%s is out of date; run `make docs`", path)
	}
	if err != nil || !json.Valid([]byte(want)) {
		t.Errorf("it is not JSON, or: %v", err)
	}
}

func TestAFormNamesOnlyParametersThatThereAre(t *testing.T) {
	known := map[string][]string{} // the agents share one form, and the others have their own
	var named []string
	for _, typ := range nodes.All(nodes.Services{}) {
		if f := typ.Form; f != nil {
			family, params := fmt.Sprint(f.Upfront), slices.Concat(typ.Selectors(""), typ.Params)
			for _, op := range typ.Operations {
				params = append(params, op.Params...)
			}
			known[family] = append(known[family], value.Each(value.List(params, func(p node.Param) any { return p.Name }), value.Text)...)
			for _, name := range slices.Concat(f.Upfront, f.Required, f.Omit, f.JSON, f.Input, f.Long, f.Masked) {
				named = append(named, family, name)
			}
		}
	}
	for pair := range slices.Chunk(named, 2) {
		if !slices.Contains(known[pair[0]], pair[1]) {
			t.Errorf("no node has the parameter %s", pair[1])
		}
	}
}
