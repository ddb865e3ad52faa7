// Package shipped has the workflows that come with nightherd. They are made of the same nodes
// as any other.
package shipped

import (
	"embed"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
)

//go:embed *.yaml
var files embed.FS

// Names lists the workflows.
func Names() (names []string) {
	entries, _ := files.ReadDir(".") // it is built in
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Text returns a workflow as YAML.
func Text(name string) (string, error) {
	text, err := files.ReadFile(name + ".yaml")
	if err != nil {
		return "", fmt.Errorf("there is no shipped workflow %q%s", name, suggest.Hint(name, Names()))
	}
	return string(text), nil
}

// Summary returns the comment with which a workflow opens.
func Summary(name string) string {
	text, _ := Text(name) // an unknown one has none
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimPrefix(line, "# ")
}
