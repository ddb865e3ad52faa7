package document

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxWarnings is the most warnings of one kind that a document gets.
const maxWarnings = 20

// IsN8nType reports whether a node's type is written as in an export, and is n8n's own or a community
// package's. Such a node is held to n8n's rules, which let mistakes pass that ours refuse.
func IsN8nType(name string) bool {
	isOurs := strings.HasPrefix(name, "n8n-nodes-nightherd.") || name == "n8n-nodes-base.cliExecute"
	return strings.Contains(name, "n8n-nodes-") && !isOurs
}

// ReadWorkflowFile is [ReadFile] for a workflow. In an export from n8n, a key that appears twice is
// no error. The later value counts, as it does in n8n, and a warning says so.
func ReadWorkflowFile(path string) (content any, warnings []string, err error) {
	text, err := readFileText(path)
	if err != nil {
		return nil, nil, err
	}
	return parseWorkflow(path, text)
}

// ReadWorkflow is [ReadWorkflowFile] for a workflow that has no file.
func ReadWorkflow(r io.Reader) (content any, warnings []string, err error) {
	text, err := ReadText(r)
	if err != nil {
		return nil, nil, err
	}
	return parseWorkflow("", text)
}

func parseWorkflow(path, text string) (content any, warnings []string, err error) {
	content, strictErr := parseFile(path, text)
	if strictErr == nil {
		return content, nil, nil
	}
	content, err = value.Parse(text)
	if err != nil {
		return nil, nil, strictErr
	}
	repeated := value.RepeatedKeys(text)
	if repeated == nil || !isExport(content) {
		return nil, nil, strictErr
	}
	for _, key := range repeated {
		problem := fmt.Sprintf("line %d: the key %q appears twice", key.Line, key.Path[len(key.Path)-1])
		if isInStrictNode(content, key.Path) {
			return nil, nil, fmt.Errorf("invalid JSON: %s", problem)
		}
		if len(warnings) < maxWarnings {
			warnings = append(warnings, problem+"; as in n8n, the later value counts")
		}
	}
	return content, warnings, nil
}

// isExport reports whether a document is a workflow with a node of n8n's. n8n's export:workflow command
// puts the workflow in a list.
func isExport(content any) bool {
	if list, isList := content.([]any); isList && len(list) == 1 {
		content = list[0]
	}
	found, _ := value.Path{"nodes"}.Get(content)
	nodes, _ := found.([]any)
	return slices.ContainsFunc(nodes, isN8nNode)
}

func isN8nNode(node any) bool {
	typ, _ := value.Path{"type"}.Get(node)
	return IsN8nType(value.Text(typ))
}

// isInStrictNode reports whether a path leads into a node that is not n8n's.
func isInStrictNode(content any, path value.Path) bool {
	at := slices.Index(path, "nodes")
	if at < 0 || at > 1 || len(path) < at+3 {
		return false
	}
	node, found := path[:at+2].Get(content)
	return found && !isN8nNode(node)
}
