package files_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func code(source string) string { return fmt.Sprintf("type: code, parameters: {jsCode: %q}", source) }

// carried runs a workflow, and returns "item field name content" for each file of
// its last node.
func carried(h *testenv.Host, nodes ...string) (files []string) {
	var full struct {
		Binary []struct {
			Node, Field, FileName, Path string
			Item                        int
		}
	}
	h.Run(chain(nodes...), "--output", "full").WantCode(0).Decode(&full)
	for _, f := range full.Binary {
		if f.Node == fmt.Sprint("N", len(nodes)-1) {
			files = append(files, fmt.Sprintf("%d %s %s %s", f.Item, f.Field, f.FileName, h.Read(f.Path)))
		}
	}
	return files
}

func TestWhichNodesCarryBinaryData(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Write("a.txt", "hello")
	kept := []string{"0 data a.txt hello"}
	for n, want := range map[string][]string{
		"type: noOp":                kept,
		"type: set, disabled: true": kept,
		"type: if, parameters: {conditions: {conditions: []}}": kept,
		"type: set": nil,
		"type: set, parameters: {includeOtherFields: true}":                                       kept,
		"type: set, parameters: {includeOtherFields: true, options: {stripBinary: true}}":         nil,
		"type: set, typeVersion: 3.3, parameters: {options: {includeBinary: true}}":               kept,
		"type: splitOut, parameters: {fieldToSplitOut: fileName}":                                 nil,
		"type: splitOut, parameters: {fieldToSplitOut: fileName, options: {includeBinary: true}}": kept,
		`type: code, parameters: {mode: runOnceForEachItem, jsCode: "return item"}`:               kept,

		code("return items"):           kept,
		code("return [{json: $json}]"): nil,
		code("return $('N0').all()"):   kept,
		code("return [{json: {}, binary: {doc: {...$binary.data, fileName: 'b.txt'}}}]"): {"0 doc b.txt hello"},
		code("items[0].binary.data.data = 'Ynll'; return items"):                         {"0 data a.txt bye"},
		code("return [{binary: {x: {data: 'Pz8-Pw==', fileName: 'n'}}}]"):                {"0 x n ??>?"},
	} {
		if diff := cmp.Diff(want, carried(h, read("a.txt"), n)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", n, diff)
		}
	}
	twoFiles := code("return [{json: {}, binary: {a: {data: 'QQ'}, b: {data: 'Qg'}}}]")
	got := carried(h, twoFiles, "type: splitOut, parameters: {fieldToSplitOut: $binary}")
	if diff := cmp.Diff([]string{"0 a  A", "1 b  B"}, got); diff != "" {
		t.Errorf("splitting $binary (-want +got):\n%s", diff)
	}
}

func TestScriptsSeeBinaryData(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Write("a.txt", "hello")
	got := h.Run(chain(read("a.txt"), `type: set, parameters: {mode: raw, jsonOutput: "={{ ({
		name: $binary.data.fileName, bytes: $input.item.binary.data.bytes, content: $('N0').item.binary.data.data,
		old: $node.N0.binary.data.mimeType, listed: JSON.stringify($binary).includes('aGVs') }) }}"}`)).Item()
	wantFile := map[string]any{"name": "a.txt", "bytes": 5.0, "content": "aGVsbG8=", "old": "text/plain", "listed": false}
	if diff := cmp.Diff(wantFile, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestScriptsCannotInventBinaryData(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	for file, want := range map[string]string{
		"{id: '../../../key'}":  "no binary data with that id",
		"{data: 'not base64!'}": "its data is not base64",
		"'text'":                "expected a file of another item",
	} {
		h.Run(chain(code("return [{json: {}, binary: {f: "+file+"}}]"))).WantCode(1, "binary.f", want)
	}
}

func TestAScriptPassesOnWhatItCannotRead(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	if err := os.Truncate(h.Write("big", ""), 65<<20); err != nil {
		t.Fatal(err)
	}
	readContent := code("return [{json: {n: $binary.data.data.length}}]")
	h.Run(chain(read("big"), code("return items"), readContent)).WantCode(1, `node "N2"`, "up to 64 MiB")
}

func TestSecretsInFileNamesAreRedacted(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.SetCredential("k", "anthropicApi", map[string]string{"apiKey": "sk-planted-secret"})
	h.Write("sk-planted-secret.txt", "")
	if out := h.Run(chain(read("*.txt")), "--output", "full").WantCode(0).Stdout; strings.Contains(out, "planted") {
		t.Errorf("the secret is shown:\n%s", out)
	}
}

func TestTheExamplesInTheDocsRun(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Write("reports/2026/q1.csv", "a,b\n")
	for _, block := range strings.Split(h.Read(testenv.Root()+"/docs/binary-data.md"), "```yaml\n")[1:] {
		workflow, _, _ := strings.Cut(block, "```")
		h.Run(workflow).WantCode(0)
	}
	if got := h.Read("copy-of-q1.csv") + h.Read("hello.txt"); got != "a,b\nhello\n" {
		t.Errorf("they wrote %q", got)
	}
}
