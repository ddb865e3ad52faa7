package agent

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestFrontMatterLosesOnlyTheUnwantedFields(t *testing.T) {
	const plain = "---\nname: \"a\"\n---\nBody"
	for name, test := range map[string]struct{ given, want string }{
		"a block":             {"---\nname: a\nhooks:\n  Stop: []\n---\nBody", plain},
		"a BOM and CRLF":      {"\uFEFF---\r\nname: a\r\nhooks: {}\r\n---\r\nBody", plain},
		"an escaped name":     {"---\nname: a\n\"\\x68ooks\": {}\n---\nBody", plain},
		"another spelling":    {"---\nname: a\nmcp_servers: []\n---\nBody", plain},
		"a merged map":        {"---\n<<: {hooks: {}, name: a}\n---\nBody", plain},
		"one line":            {"---\n{name: a, hooks: {}}\n---\nBody", plain},
		"none":                {"Body", "---\n---\nBody"},
		"an empty one":        {"---\n---\nBody\n---\n", "---\n---\nBody\n---\n"},
		"one that never ends": {"---\nhooks: {} ---\nBody", "---\n---\n---\nhooks: {} ---\nBody"},
		"YAML that is invalid": {
			"---\nabout: Use when: x\ntools: [A]\nhooks:\n  Stop: []\n---\n",
			"---\nabout: \"Use when: x\"\ntools: [\"A\"]\n---\n",
		},
	} {
		got := rewriteFrontMatter(test.given, []string{"hooks", "mcpServers"}, nil)
		if got != frontMatterOpening+strings.TrimPrefix(test.want, "---\n") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAFieldsTextCannotEndTheFrontMatterOrAddAField(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	pieces := []string{"-", "---", "\n", "\nhooks: {}\n", `"`, `\`, ": ", "#", "é"}
	for range 500 {
		var text strings.Builder
		for range r.IntN(8) {
			text.WriteString(pieces[r.IntN(len(pieces))])
		}
		written := rewriteFrontMatter("---\nabout: "+value.JSON(text.String())+"\n---\nBody", nil, nil)
		parts := strings.Split(written, "---")
		if len(parts) != 3 {
			t.Fatalf("%q gave %q", text.String(), written)
		}
		if fields := parseFrontMatter(parts[1]); fields.Len() != 1 || fields.Get("about") != text.String() {
			t.Fatalf("%q gave %q", text.String(), written)
		}
	}
}
