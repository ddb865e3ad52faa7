package docgen_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

func TestTheDocsSayWhatTheDescriptionsSay(t *testing.T) {
	const mark = "<!-- From here on, `make docs` writes this page. -->\n\n"
	for path, want := range map[string]string{
		"../../../docs/nodes.md":               docgen.Markdown(nodes.All(nodes.Services{})),
		"../../../docs/cloudcli-operations.md": docgen.Operations(nodes.All(nodes.Services{}).Find("cloudCli")),
		"../../../docs/configuration.md":       docgen.Table(config.Params()),
	} {
		page, err := os.ReadFile(path)
		written, generated, _ := strings.Cut(string(page), mark)
		if *update && err == nil {
			err = os.WriteFile(path, []byte(written+mark+want), 0o644)
		} else if generated != want {
			t.Errorf("%s is out of date; run `make docs`", path)
		}
		if err != nil {
			t.Error(err)
		}
	}
}
