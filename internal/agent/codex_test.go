package agent

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestOnlyAProgramThatNeedsNoScriptIsStartedDirectly(t *testing.T) {
	platform := "codex-linux-x64/vendor/x86_64-unknown-linux-musl"
	if runtime.GOARCH == "arm64" {
		platform = "codex-linux-arm64/vendor/aarch64-unknown-linux-musl"
	}
	const script = "@openai/codex/bin/codex.js"
	beside, within := "@openai/"+platform, "@openai/codex/node_modules/@openai/"+platform
	for name, c := range map[string]struct {
		files []string // the first is what PATH leads to
		want  string
	}{
		"in a project":       {[]string{script, beside + "/codex-package.json", beside + "/bin/codex"}, beside + "/bin/codex"},
		"installed globally": {[]string{script, within + "/codex-package.json", within + "/bin/codex"}, within + "/bin/codex"},
		"an older release":   {[]string{script, beside + "/bin/codex"}, ""},
		"another layout":     {[]string{script, beside + "/codex-package.json", beside + "/codex"}, ""},
		"a user's wrapper":   {[]string{"wrapper", script, beside + "/codex-package.json", beside + "/bin/codex"}, ""},
	} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		for _, file := range c.files {
			path := filepath.Join(dir, file)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, nil, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.Symlink(c.files[0], dir+"/codex"); err != nil {
			t.Fatal(err)
		}
		if c.want != "" {
			c.want = filepath.Join(dir, c.want)
		}
		if got := codexNativeProgram(dir + "/codex"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
