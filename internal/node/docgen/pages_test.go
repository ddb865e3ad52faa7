package docgen_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

func TestTheDocsSayWhatTheDescriptionsSay(t *testing.T) {
	const mark = "<!-- From here on, `make docs` writes this page. -->\n\n"
	for path, want := range map[string]string{
		"../../../docs/nodes.md":               docgen.Markdown(nodes.All(nodes.Services{})),
		"../../../docs/cloudcli-operations.md": docgen.Operations(nodes.All(nodes.Services{}).Find("cloudCli")),
		"../../../docs/configuration.md":       docgen.Table(config.Params()),
		"../../../docs/project.md":             docgen.Table(project.Params()),
	} {
		introduction, _, _ := strings.Cut(string(must(os.ReadFile(path))), mark)
		checkGeneratedFile(t, path, introduction+mark+want)
	}
}
