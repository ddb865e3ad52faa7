// Package shipped has the workflows that come with nightherd. They are made of the same nodes
// as any other.
//
// Three of them are also commands. fix.go, verify.go and review.go have the input that each of
// those takes and the result that it gives, as Go types. No command changes a workflow's nodes.
package shipped

import (
	"embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// The nodes that the commands know by name.
const (
	// StartNode gives the input.
	StartNode = "Start"
	// GiveUpNode fails a run of fix or verify on purpose, when no change has passed. Resuming it would be of no use.
	GiveUpNode = "Give up"
)

//go:embed *.yaml
var files embed.FS

// Names lists the workflows.
func Names() []string {
	entries, _ := files.ReadDir(".") // The folder is built in.
	var names []string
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

// Summary returns the comment with which a workflow opens, or "" if there is no such workflow.
func Summary(name string) string {
	text, _ := Text(name)
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimPrefix(line, "# ")
}

// Settings say what one run of a workflow may spend, and whose keys it uses. They are not part
// of the input, because whoever may give a workflow its input may not always choose those.
type Settings struct {
	// BudgetUSD is 0 for no limit.
	BudgetUSD float64
	// Credentials has the name of a stored credential, by its type.
	Credentials map[string]string
}

// Document returns a workflow with the given settings.
func Document(name string, settings Settings) (*value.Object, error) {
	text, err := Text(name)
	if err != nil {
		return nil, err
	}
	parsed, err := document.ParseYAML(text)
	if err != nil {
		return nil, err
	}
	// The JSON form has no line numbers, which in an error would point into a file that the user does not have.
	workflow, err := value.AsObject(value.JSON(parsed))
	if err != nil {
		return nil, err
	}
	if settings.BudgetUSD > 0 {
		value.Path{"settings", "budget", "usd"}.Set(workflow, value.Float(settings.BudgetUSD))
	}
	if len(settings.Credentials) > 0 {
		value.Path{"settings", "credentials"}.Set(workflow, toItem(settings.Credentials))
	}
	return workflow, nil
}

// CommonInput is the part of the input that fix and review share.
type CommonInput struct {
	// Repository is a folder in the repository, or its URL.
	Repository string `json:"repository"`
	// Agents are the names of their CLIs. The copies of the repository take them in turn.
	Agents []string `json:"agents"`
	Model  string   `json:"model"`
	Effort string   `json:"effort"`
}

// toItem returns the fields of a struct or a map that holds only strings, numbers and lists of those.
func toItem(v any) *value.Object {
	text, _ := json.Marshal(v) // Such a value always has a JSON form.
	item, _ := value.AsObject(string(text))
	return item
}

// fromItem fills in the struct that target points to.
func fromItem(item *value.Object, target any) error {
	if err := json.Unmarshal([]byte(value.JSON(item)), target); err != nil {
		return fmt.Errorf("read the workflow's result: %w", err)
	}
	return nil
}
