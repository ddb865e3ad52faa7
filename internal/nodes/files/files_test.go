package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Enter(true)
	os.Exit(m.Run())
}

// chain returns a workflow of nodes that follow each other. Each is the inside of
// a YAML flow mapping.
func chain(nodes ...string) string {
	document := []byte("nodes:\n")
	for i, n := range nodes {
		document = fmt.Appendf(document, "- {name: N%d, %s}\n", i, n)
	}
	return string(document)
}

func read(selector string) string {
	return fmt.Sprintf("type: readWriteFile, parameters: {fileSelector: %q}", selector)
}

func write(name string) string {
	return fmt.Sprintf("type: readWriteFile, parameters: {operation: write, fileName: %q}", name)
}

func TestAFileIsCopiedByteForByte(t *testing.T) {
	t.Parallel()
	h, content := testenv.NewHost(t), "\xef\xbb\xbfa\r\n\x00\xff"
	h.Write("in/é (1).txt", content)
	h.Write("copy.txt", "a longer, older content")
	got := h.Run(chain(read("in/é (1).txt"), write("copy.txt"))).Item()
	want := map[string]any{"mimeType": "text/plain", "fileType": "text", "fileName": "copy.txt", "fileExtension": "txt", "fileSize": "8 B"}
	if diff := cmp.Diff(want, got); diff != "" || h.Read("copy.txt") != content {
		t.Errorf("the copy holds %q; item (-want +got):\n%s", h.Read("copy.txt"), diff)
	}
	h.Write(h.State+"/config.yaml", "retention: {days: 0}")
	h.Nightherd("executions", "prune").WantCode(0)
	if left, _ := filepath.Glob(h.State + "/executions/*"); len(left) > 0 {
		t.Errorf("binary data outlived its execution: %v", left)
	}
}

func TestAppendAndOptions(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Write("b.txt", "B")
	h.Write("a.txt", "A")
	items := h.Run(chain(
		`type: readWriteFile, parameters: {fileSelector: "*.txt", `+
			`options: {dataPropertyName: doc, mimeType: application/pdf, fileExtension: pdf}}`,
		`type: readWriteFile, parameters: {operation: write, fileName: "~/all", dataPropertyName: doc, options: {append: "true"}}`,
	)).Items()
	if got := h.Read(h.Home + "/all"); got != "AB" || items[1]["fileType"] != "pdf" || items[1]["fileExtension"] != "pdf" {
		t.Errorf("the file holds %q, and the items are %v", got, items)
	}
}

func TestSelectors(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Project = filepath.Dir(h.Write("odd {a,b} [*]/a.md", ""))
	for _, name := range []string{"b.txt", ".hidden.md", "sub/c.md", "sub/deep/d.md", ".git/e.md", "[id]/f.tsx", "{x}.txt"} {
		h.Write(name, "")
	}
	if err := os.Symlink("..", h.Project+"/sub/loop"); err != nil {
		t.Fatal(err)
	}
	for selector, want := range map[string]string{
		"*.md": "[a.md]", "**/*.md": "[a.md c.md d.md]", "?.{txt,md}": "[a.md b.txt]", "sub/*": "[c.md]", ".*.md": "[.hidden.md]",
		"[id]/*.tsx": "[f.tsx]", "*/f.tsx": "[f.tsx]", "{x}.txt": "[{x}.txt]", "./sub/../*.md": "[a.md]",
	} {
		var names []any
		for _, item := range h.Run(chain(read(selector))).Items() {
			names = append(names, item["fileName"])
		}
		if got := fmt.Sprint(names); got != want {
			t.Errorf("%s matched %s, want %s", selector, got, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Write("dir/a.txt", "A")
	if err := syscall.Mkfifo(h.Project+"/pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	h.Run(chain(read("no/such/*.txt"))).WantCode(1, `node "N0": parameters.fileSelector: no/such/*.txt: no file matches`)
	h.Run(chain(read("dir"))).WantCode(1, "it is a folder, whose files are dir/*")
	h.Run(chain(read("pipe"))).WantCode(1, "not a regular file")
	h.Run(chain(read("dir/a.txt"), write("no/b.txt"))).WantCode(1, "write no/b.txt: its folder does not exist")
	h.Run(chain(write("dir/a.txt"))).WantCode(1, `the item has no binary field "data"`)
	h.Run(chain(read("dir/a.txt"), write("={{ $json.nothing }}"))).WantCode(1, "the expression gave no value")
	versionOne := h.Run(chain("typeVersion: 1, "+read("*.none"))).WantCode(0, "as in n8n")
	if items := versionOne.Items(); len(items) != 0 || h.Read("dir/a.txt") != "A" {
		t.Errorf("got %v, and a.txt holds %q", items, h.Read("dir/a.txt"))
	}
}

func TestItReachesOnlyWhatAMountMay(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Write("a.txt", "A")
	outside, config := h.Write(h.Home+"/outside.txt", "private"), h.Write(h.State+"/config.yaml", "{}")
	if err := os.Symlink(config, h.Project+"/alias"); err != nil {
		t.Fatal(err)
	}
	for _, selector := range []string{config, "alias", h.State + "/*", "/proc/self/environ"} {
		h.Run(chain(read(selector))).WantCode(1, "no step may see")
	}
	h.Run(chain(read("a.txt"), write(h.State+"/new"))).WantCode(1, "no step may see")
	h.Nightherd("run", h.Write("self.yaml", chain(read("a.txt"), write("self.yaml")))).WantCode(1, "no step may change")

	plant := func(name, target string) string {
		const mounts = "additionalMounts: [{source: ., readWrite: true}]"
		return fmt.Sprintf("type: cliExecute, parameters: {command: ln, args: [-s, %q, %s], %s}", target, name, mounts)
	}
	h.Run(chain(plant("report", outside), read("report"))).WantCode(1, "leads out of a folder that steps can write")
	h.Run(chain(plant("result", outside), read("a.txt"), write("result"))).WantCode(1, "leads out of a folder that steps can write")
	h.Run(chain(plant("dangling", h.Home+"/new"), read("a.txt"), write("dangling"))).WantCode(1, "symbolic link to nothing")

	h.Write(config, "sandbox: {mountRoots: ["+h.Project+"]}")
	h.Run(chain(read("a.txt"), write("b.txt"))).WantCode(0)
	for _, workflow := range []string{chain(read(outside)), chain(read("../*.txt")), chain(read("a.txt"), write("../outside.txt"))} {
		h.Run(workflow).WantCode(1, "sandbox.mountRoots")
	}
	if h.Read(outside) != "private" || h.Exists(h.Home+"/new") || h.Exists(h.State+"/new") {
		t.Error("a refused write changed something")
	}
}
