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

// checkGeneratedFile fails unless a file has the wanted content. With -update, it writes the file instead.
func checkGeneratedFile(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Error(err)
		}
		return
	}
	if got := must(os.ReadFile(path)); string(got) != want {
		t.Errorf("%s is out of date; run `make docs`", path)
	}
}

// formatForDiff writes JSON with a line for each property of a form, so that a change makes a readable diff.
func formatForDiff(v any, indent string) string {
	var members []string
	switch v := v.(type) {
	case *value.Object:
		for key, member := range v.All() {
			members = append(members, value.JSON(key)+": "+formatForDiff(member, indent+"\t"))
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
	want := formatForDiff(docgen.Forms(nodes.All(nodes.Services{})), "") + "\n"
	if !json.Valid([]byte(want)) {
		t.Fatal("the generated forms are not valid JSON")
	}
	checkGeneratedFile(t, path, want)
}

func TestAFormNamesOnlyParametersThatExist(t *testing.T) {
	// The agents share one form, so a name needs to exist in only one of the types that use that form.
	formKey := func(f *node.Form) string { return fmt.Sprint(f.Upfront) }
	withForms := slices.DeleteFunc(slices.Clone(types), func(typ *node.Type) bool { return typ.Form == nil })
	known := map[string][]string{}
	for _, typ := range withForms {
		params := slices.Concat(typ.Selectors(""), typ.Params)
		for _, op := range typ.Operations {
			params = append(params, op.Params...)
		}
		key := formKey(typ.Form)
		for _, p := range params {
			known[key] = append(known[key], p.Name)
		}
	}
	for _, typ := range withForms {
		f := typ.Form
		for _, name := range slices.Concat(f.Upfront, f.Required, f.Omit, f.JSON, f.Input, f.Long, f.Masked) {
			if !slices.Contains(known[formKey(f)], name) {
				t.Errorf("the form of %s names the parameter %s, which no node has", typ.ShortName(), name)
			}
		}
	}
}
