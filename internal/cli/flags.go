package cli

import (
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

// paramFlags gives a node's parameters as flags. Their values stay text here: the
// node converts and checks them, as it does those of a workflow.
type paramFlags struct {
	params []*paramFlag
	file   *string
}

// paramFlag implements [pflag.Value].
type paramFlag struct {
	node.Param
	given []string
}

func (f *paramFlag) String() string { return value.Text(f.Default) }

func (f *paramFlag) Set(text string) error {
	if f.given = append(f.given, text); len(f.given) > 1 && !f.repeats() {
		return fmt.Errorf("--%s is given twice", kebab(f.Name))
	}
	return nil
}

func (f *paramFlag) repeats() bool { return f.Of != nil && f.Of.Kind == node.String }

func (f *paramFlag) Type() string {
	switch {
	case f.Kind == node.Boolean:
		return "bool"
	case f.Kind == node.Map && f.repeats():
		return "name=value"
	case f.Of != nil && !f.repeats():
		return "json"
	case f.Kind == node.Integer || f.Kind == node.Number:
		return "number"
	}
	return "text"
}

func (f *paramFlag) usage() string {
	usage := docgen.Plain(f.Doc)
	switch {
	case f.Choices != nil:
		usage += " One of " + strings.Join(f.Choices, ", ") + "."
	case f.repeats():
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

func addParamFlags(cmd *cobra.Command, params []node.Param) (flags paramFlags) {
	set := cmd.Flags()
	set.SortFlags = false
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName { return pflag.NormalizedName(kebab(name)) })
	for _, p := range params {
		if p.Ignored {
			continue
		}
		f := &paramFlag{Param: p}
		flags.params = append(flags.params, f)
		if added := set.VarPF(f, p.Name, "", f.usage()); p.Kind == node.Boolean {
			added.NoOptDefVal = "true"
		}
		_ = cmd.RegisterFlagCompletionFunc(p.Name, cobra.FixedCompletions(p.Choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	}
	flags.file = set.String("params", "", "A JSON or YAML `file` of parameters, or - for JSON on stdin. It keeps long texts and secrets off the command line. Flags win.")
	return flags
}

// read returns the parameters that were given.
func (flags paramFlags) read() (*value.Object, error) {
	parameters, err := readParams(*flags.file)
	if err != nil {
		return nil, fmt.Errorf("--params %s: %w", *flags.file, err)
	}
	for _, f := range flags.params {
		switch {
		case f.given == nil:
		case strings.TrimSpace(f.given[0]) == "" && !f.repeats() && !f.KeepBlank && !f.MayBeEmpty:
			// As an unset shell variable would have it. The default could be quite another thing.
			return nil, fmt.Errorf("--%s: it is empty", kebab(f.Name))
		case !f.repeats():
			parameters.Set(f.Name, f.given[0])
		case f.Kind == node.List:
			parameters.Set(f.Name, value.Strings(f.given))
		default:
			pairs := &value.Object{}
			for _, pair := range f.given {
				name, text, ok := strings.Cut(pair, "=")
				if !ok {
					return nil, fmt.Errorf("--%s: expected name=value", kebab(f.Name))
				}
				pairs.Set(name, text)
			}
			parameters.Set(f.Name, pairs)
		}
	}
	return parameters, nil
}

func readParams(file string) (*value.Object, error) {
	var content any = &value.Object{}
	var err error
	if file == "-" {
		content, err = document.ReadJSON(os.Stdin)
	} else if file != "" {
		content, err = document.ReadFile(file)
	}
	if err != nil {
		return nil, err
	}
	return value.AsObject(content)
}

// rename puts flags where a message names parameters.
func (flags paramFlags) rename(message string) string {
	return regexp.MustCompile(`\bparameters\.\w+`).ReplaceAllStringFunc(message, func(field string) string {
		for _, f := range flags.params {
			if field == "parameters."+f.Name {
				return "--" + kebab(f.Name)
			}
		}
		return field
	})
}

// kebab turns projectId into project-id.
func kebab(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			b.WriteByte('-')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
