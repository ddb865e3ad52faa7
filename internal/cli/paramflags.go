package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// paramFlags offers a node's parameters as flags. Their values stay text here. The node converts and
// checks them, as it does those of a workflow.
type paramFlags struct {
	flags []*paramFlag
	// file is the value of --params.
	file string
}

func addParamFlags(cmd *cobra.Command, params []node.Param) *paramFlags {
	set := cmd.Flags()
	set.SortFlags = false
	// This makes --projectId, as a workflow has it, the same flag as --project-id.
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName { return pflag.NormalizedName(kebabCase(name)) })

	p := &paramFlags{}
	for _, param := range params {
		if param.Ignored {
			continue
		}
		flag := &paramFlag{Param: param}
		p.flags = append(p.flags, flag)
		added := set.VarPF(flag, param.Name, "", flag.usage())
		if param.Kind == node.Boolean {
			added.NoOptDefVal = "true"
		}
		completeFlag(cmd, param.Name, param.Choices...)
	}
	const fileUsage = "A JSON or YAML `file` of parameters, or - for JSON on stdin."
	set.StringVar(&p.file, "params", "", fileUsage+" It keeps long texts and secrets off the command line. Flags win.")
	return p
}

// read returns the parameters of --params, with those of the other flags on top.
func (p *paramFlags) read() (*value.Object, error) {
	parameters, err := readParamsFile(p.file)
	if err != nil {
		return nil, fmt.Errorf("--params %s: %w", p.file, err)
	}
	for _, flag := range p.flags {
		if flag.given == nil {
			continue
		}
		parameter, err := flag.parameter()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag.flagName(), err)
		}
		parameters.Set(flag.Name, parameter)
	}
	return parameters, nil
}

func readParamsFile(file string) (*value.Object, error) {
	var content any
	var err error
	switch file {
	case "":
		return &value.Object{}, nil
	case "-":
		content, err = document.ReadJSON(os.Stdin)
	default:
		content, err = document.ReadFile(file)
	}
	if err != nil {
		return nil, err
	}
	return value.AsObject(content)
}

// reword replaces each parameter that a message names with its flag.
func (p *paramFlags) reword(message string) string {
	return regexp.MustCompile(`\bparameters\.\w+`).ReplaceAllStringFunc(message, func(field string) string {
		for _, flag := range p.flags {
			if field == "parameters."+flag.Name {
				return flag.flagName()
			}
		}
		return field
	})
}

// paramFlag is the flag for one parameter. It implements [pflag.Value].
type paramFlag struct {
	node.Param
	// given has the text of each use of the flag.
	given []string
}

// String returns the default, for the help.
func (f *paramFlag) String() string { return value.Text(f.Default) }

// Set takes one use of the flag.
func (f *paramFlag) Set(text string) error {
	if f.given != nil && !f.repeatable() {
		return fmt.Errorf("%s is given twice", f.flagName())
	}
	f.given = append(f.given, text)
	return nil
}

// Type returns the word that stands for the value in the help.
func (f *paramFlag) Type() string {
	switch {
	case f.Kind == node.Boolean:
		return "bool"
	case f.Kind == node.Map && f.repeatable():
		return "name=value"
	case f.Of != nil && !f.repeatable():
		return "json"
	case f.Kind == node.Integer || f.Kind == node.Number:
		return "number"
	default:
		return "text"
	}
}

func (f *paramFlag) flagName() string { return "--" + kebabCase(f.Name) }

// repeatable reports whether the parameter is a list or a map of strings, with one for each use of the flag.
func (f *paramFlag) repeatable() bool { return f.Of != nil && f.Of.Kind == node.String }

func (f *paramFlag) usage() string {
	usage := docgen.Plain(f.Doc)
	switch {
	case f.Choices != nil:
		usage += " One of " + strings.Join(f.Choices, ", ") + "."
	case f.repeatable():
		usage += " Repeat it for more."
	case f.Of != nil && f.Of.Fields != nil:
		var names []string
		for _, field := range f.Of.Fields {
			names = append(names, field.Name)
		}
		usage += " A list of {" + strings.Join(names, ", ") + "}."
	}
	if f.Required {
		usage += " (required)"
	}
	return usage
}

// parameter returns the value of a flag that was given.
func (f *paramFlag) parameter() (any, error) {
	if f.repeatable() && f.Kind == node.List {
		return value.Strings(f.given), nil
	}
	if f.repeatable() {
		return parsePairs(f.given)
	}
	text := f.given[0]
	if strings.TrimSpace(text) == "" && !f.KeepBlank && !f.MayBeEmpty {
		// This is what an unset shell variable gives. To use the default could do quite another thing.
		return nil, errors.New("it is empty")
	}
	return text, nil
}

func parsePairs(pairs []string) (*value.Object, error) {
	object := &value.Object{}
	for _, pair := range pairs {
		name, text, found := strings.Cut(pair, "=")
		if !found {
			return nil, errors.New("expected name=value")
		}
		object.Set(name, text)
	}
	return object, nil
}

// kebabCase turns projectId into project-id.
func kebabCase(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			b.WriteByte('-')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
