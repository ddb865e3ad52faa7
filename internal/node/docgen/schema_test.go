package docgen_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decode[T any](v any) (into T) {
	if err := json.Unmarshal([]byte(value.JSON(v)), &into); err != nil {
		panic(err)
	}
	return into
}

var (
	types  = nodes.All(nodes.Services{})
	schema = sync.OnceValue(func() *jsonschema.Resolved {
		return must(decode[*jsonschema.Schema](short.Schema(types)).Resolve(nil))
	})
)

// validateBothWays returns the errors that loading finds in a workflow, and the error that the schema finds.
func validateBothWays(doc any) (loading workflow.Problems, bySchema error) {
	graph, problems := short.Compile(doc, types)
	_, ofGraph := engine.Load(graph, types)
	problems = append(problems, ofGraph...)
	return slices.DeleteFunc(problems, func(p workflow.Problem) bool { return p.Warning && !isExcused(p) }), schema().Validate(decode[any](doc))
}

func TestTheSchemaAcceptsEveryWorkflowOfTheProjectThatLoads(t *testing.T) {
	block := regexp.MustCompile("(?ms)^```(?:yaml|json)\n(.*?)^```")
	for _, place := range []string{"examples", "internal/workflow/shipped", "docs", "e2e/testdata"} {
		loaded := 0
		err := filepath.WalkDir("../../../"+place, func(path string, _ fs.DirEntry, err error) error {
			var texts []string
			switch filepath.Ext(path) {
			case ".yaml", ".json":
				texts = []string{string(must(os.ReadFile(path)))}
			case ".md":
				for _, match := range block.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
					texts = append(texts, match[1])
				}
			}
			for _, text := range texts {
				content, _, err := document.ReadWorkflow(strings.NewReader(text))
				problems, schemaErr := validateBothWays(must(content, err))
				if len(problems) > 0 {
					continue
				}
				loaded++
				if schemaErr != nil {
					t.Errorf("%s: %v", path, schemaErr)
				}
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
		if loaded < 5 {
			t.Errorf("%s has only %d workflows that load", place, loaded)
		}
	}
}

func TestTheSchemaAndLoadingAgree(t *testing.T) {
	// Each workflow is valid, and becomes invalid when from is replaced by to.
	for _, c := range []struct{ good, from, to string }{
		{`{type: claudeCode, parameters: {prompt: x, model: y}}`, "model", "engine"},
		{`{type: claudeCode, parameters: {prompt: x, model: y}}`, "prompt: x,", ""},
		{`{type: claudeCode, parameters: {prompt: x}}`, ", parameters: {prompt: x}", ""},
		{`{type: claudeCode, parameters: {prompt: x}}`, "{prompt: x}", "null"},
		{`{type: claudeCode, parameters: {prompt: x}}`, ": x", `: " "`},
		{`{type: claudeCode, parameters: {prompt: 42, model: null}}`, "42", "[a]"},
		{`{type: claudeCode, parameters: {prompt: x}}`, "Code", "Cod"},
		{`{type: n8n-nodes-nightherd.claudeCode, parameters: {prompt: x}}`, "prompt", "command"},
		{`{type: "@one/n8n-nodes-claudecode.claudeCode", parameters: {prompt: x}}`, "prompt", "command"},
		{`{type: codex, parameters: {prompt: x, trustInput: true}}`, "true", `"={{ true }}"`},
		{`{type: codex, parameters: {prompt: x}, credentials: {openAiApi: {id: "1", name: work}}}`, "openAi", "slack"},
		{`{type: codex, parameters: {prompt: x}, credentials: {openAiApi: work}}`, "work", "{id: 1}"},
		{`{type: cliExecute, parameters: {command: x, outputFormat: json}}`, "json", "jsno"},
		{`{type: cliExecute, parameters: {command: x, outputFormat: "{{ $json.format }}"}}`, "$json", ""},
		{`{type: cliExecute, parameters: {command: x, timeout: "60"}}`, "60", "soon"},
		{`{type: cliExecute, parameters: {command: x, timeout: 60}}`, "60", "-60"},
		{`{type: cliExecute, parameters: {command: x, shell: "True", timeout: ""}}`, "True", "yes"},
		{`{type: cliExecute, parameters: {command: x, args: '["a"]'}}`, `'["a"]'`, "a"},
		{`{type: cliExecute, parameters: {command: x, additionalMounts: [{source: ., readWrite: true}]}}`, "readWrite", "rw"},
		{`{type: limit, parameters: {maxItems: "={{ $json.n }}"}}`, "=", ""},
		{`{type: n8n-nodes-nightherd.cliExecute, parameters: {command: x, runWith: server, options: {timeout: 5}}, ` +
			`credentials: {nightherdApi: {name: a}}}`, "timeout", "timeot"},
		{`{type: cliExecute, parameters: {command: x, options: {additionalMounts: {values: [{source: .}]}}}}`, "source", "from"},
		{`{type: codex, parameters: {prompt: x, credentials: "", env: {values: [{name: A, value: b}]}}}`, "name", "key"},
		{`{type: limit, parameters: {maxItems: 2}}`, "2", "2.5"},
		{`{type: set, typeVersion: 3.4, parameters: {mode: raw}}`, "3.4", "9"},
		{`{type: set, typeVersion: "2", parameters: {mode: anything}}`, `"2"`, "3.4"},
		{`{type: set, typeVersion: 2, parameters: {mode: anything}}`, "typeVersion: 2,", ""},
		{`{type: cloudCli, parameters: {resource: project, operation: list}}`, "list", "lits"},
		{`{type: cloudCli, parameters: {resource: project, operation: list}}`, "project", "projcet"},
		{`{type: ssh, parameters: {command: x}}`, "command: x", "command: x, path: y"},
		{`{type: ssh, parameters: {resource: file, operation: download, path: x}}`, ", path: x", ""},
		{`{type: unknown, disabled: true, parameters: {a: b}}`, "true", "false"},
		{`{$schema: a.json, type: noOp, onError: continueErrorOutput}`, "continueE", "e"},
		{`{type: noOp, retryOnFail: true, notes: x}`, "retryOnFail", "retry"},
		{`[{type: noOp}, {type: limit}]`, "limit", "limti"},
		{`[{nodes: [{type: noOp}]}]`, "type", "name"},
		{`{$schema: a.json, nodes: [{type: noOp}], newInN8n: 1}`, "{type: noOp}", ""},
		{`{nodes: [{type: noOp}]}`, "nodes", "steps"},
		{`{steps: [{run: make}]}`, "run", "rnu"},
		{`{steps: [{run: make}]}`, "{run: make}", ""},
		{`{steps: [{run: make, timeout_seconds: "{{ 1 + 1 }}"}]}`, "{{ 1 + 1 }}", "soon"},
		{`{steps: [{repeat: 2, steps: [{agent: x, effort: low}]}]}`, "effort", "efort"},
		{`{steps: [{each: [a], as: word, run: make}]}`, "as:", "ass:"},
		{`{steps: [{parallel: [{run: a}], on_failure: [{fail: b}]}]}`, "fail:", "fial:"},
		{`{steps: [{uses: limit, with: {maxItems: "{{ 1 }}"}}]}`, "maxItems", "max"},
		{`{steps: [{uses: limit}]}`, "limit", "limti"},
		{`{steps: [{run: a}], inputs: {a: string, b: {type: list, of: string}}}`, "list", "array"},
		{`{steps: [{run: a}], workspace: {copies: 2, from_inputs: [ref]}}`, "copies", "copy"},
		{`{steps: [{run: a}], on: [{webhook: a, httpMethod: PUT}]}`, "httpMethod", "method"},
		{`{steps: [{run: a}], on: {webhook: a, schedule: "0 2 * * *"}}`, "schedule", "cron"},
		{`{steps: [{run: a}], settings: {budget: {usd: 5}}}`, "usd", "eur"},
		{`{nodes: [{type: noOp}], settings: {budget: {usd: 5}, callerPolicy: any}}`, "usd", "eur"},
		{`{nodes: [{type: noOp}], settings: {concurrency: {limit: 2}}}`, "2", "0"},
		{`{nodes: [{type: noOp}, {type: limit}], connections: {noOp: {main: [[{node: limit}]]}}}`, "[{node: limit}]", "{node: limit}"},
	} {
		if problems, err := validateBothWays(must(document.ParseYAML(c.good))); len(problems) > 0 || err != nil {
			t.Errorf("%s is refused\nby loading: %v\nby the schema: %v", c.good, problems, err)
		}
		bad := strings.Replace(c.good, c.from, c.to, 1)
		if problems, err := validateBothWays(must(document.ParseYAML(bad))); len(problems) == 0 || err == nil {
			t.Errorf("%s is not refused by both\nby loading: %v\nby the schema: %v", bad, problems, err)
		}
	}
}

// Each parameter of the oldest and the newest version is given values of every kind. The schema
// must never refuse a value that loading accepts.
func TestTheSchemaRefusesNoValueThatAParameterTakes(t *testing.T) {
	samples := must(value.Parse(`[null, "", "x", "7", 7, true, "=7", "{{ $json.a }}", "[]", ["x"], {}, {"a": "x"}, {"values": ["x"]},
		{"values": [{"name": "A", "value": "x"}]}]`)).([]any)
	for _, typ := range types {
		t.Run(typ.ShortName(), func(t *testing.T) {
			t.Parallel()
			alone := must(decode[*jsonschema.Schema](docgen.Schema(node.Types{typ})).Resolve(nil))
			operations := typ.Operations
			if operations == nil {
				operations = []node.Operation{{}}
			}
			for _, version := range slices.Compact([]float64{slices.Min(typ.Versions), slices.Max(typ.Versions)}) {
				for i, op := range operations {
					params := slices.Concat(op.Params, typ.Params)
					tried := params
					if i > 0 {
						tried = op.Params
					}
					for _, p := range tried {
						for _, sample := range samples {
							given := requiredParameters(op, params, version)
							given.Set(p.Name, sample)
							doc := value.NewObject("type", typ.Name, "typeVersion", value.Float(version), "parameters", given)
							if _, problems := engine.Load(doc, types); problems.Fatal() || slices.ContainsFunc(problems, isExcused) {
								continue
							}
							if err := alone.Validate(decode[any](doc)); err != nil {
								t.Fatalf("%s: %v", value.JSON(doc), err)
							}
						}
					}
				}
			}
		})
	}
}

// isExcused reports whether a problem is a mistake that only an export may have. The schema still marks it.
func isExcused(p workflow.Problem) bool {
	return strings.HasPrefix(p.Message, "as in n8n") || strings.HasPrefix(p.Message, "a run that gets here")
}

// requiredParameters returns values for just the parameters that an operation requires.
func requiredParameters(op node.Operation, params []node.Param, version float64) *value.Object {
	given := value.NewObject()
	if op.Resource != "" {
		given.Set("resource", op.Resource)
	}
	if op.Name != "" {
		given.Set("operation", op.Name)
	}
	for _, p := range params {
		if p.Required && p.In(version) {
			given.Set(p.Name, "={{ $json.a }}")
		}
	}
	return given
}

// The workflow parser has no list of its fields from which the schema could be generated, so this
// test finds their names in its source.
func TestTheSchemaHasEveryFieldThatTheParserReads(t *testing.T) {
	text := value.JSON(docgen.Schema(nil))
	var source strings.Builder
	for _, file := range must(filepath.Glob("../../workflow/*.go")) {
		source.Write(must(os.ReadFile(file)))
	}
	fieldRead := regexp.MustCompile(`(?:\.(?:text|flag|list|nested|child|number|choice|ignore)\(|read\(f, |amount\()"(\w+)"`)
	reads := fieldRead.FindAllStringSubmatch(source.String(), -1)
	for _, read := range reads {
		if !strings.Contains(text, fmt.Sprintf("%q:{", read[1])) {
			t.Errorf("the schema lacks %q", read[1])
		}
	}
	if len(reads) < 30 {
		t.Errorf("only %d fields were found in the parser", len(reads))
	}
}
