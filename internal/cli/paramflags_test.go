package cli

import (
	"testing"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// parseParams returns the parameters that a command line gives as JSON, or else the error's text.
func parseParams(args ...string) string {
	text := &node.Param{Kind: node.String}
	cmd := &cobra.Command{}
	flags := addParamFlags(cmd, []node.Param{
		{Name: "projectId", Kind: node.String},
		{Name: "force", Kind: node.Boolean},
		{Name: "tags", Kind: node.List, Of: text},
		{Name: "env", Kind: node.Map, Of: text},
	})
	if err := cmd.ParseFlags(args); err != nil {
		return err.Error()
	}
	parameters, err := flags.read()
	if err != nil {
		return err.Error()
	}
	return value.JSON(parameters)
}

func TestFlagsBecomeParameters(t *testing.T) {
	file := newSession(t).write("params.yaml", "{projectId: old, other: 1}")
	for want, args := range map[string][]string{
		`{"projectId":"p","force":"true"}`: {"--project-id", "p", "--force"},
		`{"projectId":"q"}`:                {"--projectId", "q"},
		`{"tags":["a,b",""]}`:              {"--tags", "a,b", "--tags", ""},
		`{"env":{"A":"1=2","B":""}}`:       {"--env", "A=1=2", "--env", "B="},
		`{"projectId":"new","other":1}`:    {"--params", file, "--project-id", "new"},
		"--project-id is given twice":      {"--project-id", "a", "--project-id", "b"},
		"--project-id: it is empty":        {"--project-id", " "},
		"--env: expected name=value":       {"--env", "A"},
		"--params missing.yaml: ":          {"--params", "missing.yaml"},
	} {
		wantText(t, parseParams(args...), want)
	}
}

func TestAnOperationsErrorsNameFlagsRatherThanParameters(t *testing.T) {
	s := newSession(t)
	flags := addParamFlags(&cobra.Command{}, []node.Param{{Name: "projectId", Kind: node.String}})
	wantEqual(t, flags.reword("parameters.projectId: see parameters.other"), "--project-id: see parameters.other")
	s.run("cloudcli", "project", "list").wantCode(exitUsage, "cloudCliApi")
	s.run("cloudcli", "project", "lst").wantCode(exitUsage, `cloudcli project has no command "lst"`)
}
