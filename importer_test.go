package nightherd_test

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// module is testdata/importer as a Go module of its own, outside the checkout.
type module struct {
	*testenv.Host
	dir, tool string
}

func newModule(t *testing.T) *module {
	t.Parallel()
	var env map[string]string
	want(t, json.Unmarshal([]byte(*goEnv), &env), nil)
	m := &module{Host: testenv.NewHost(t), tool: env["GOROOT"] + "/bin/go"}
	for name, v := range env {
		m.Env = append(m.Env, name+"="+v)
	}
	m.dir, m.Env = m.Home+"/importer", append(m.Env, "GOPROXY=off", "GOTOOLCHAIN=local", "NEEDY=set")
	m.Write(m.Home+"/.config/go/telemetry/mode", "off") // its process would outlive the test's folder
	want(t, os.CopyFS(m.dir, os.DirFS("testdata/importer")), nil)
	// In a Go workspace our packages are compiled just as for the other tests, and so come from the build cache.
	m.goTool("mod", "init", "example.com/importer")
	m.goTool("work", "init", ".", testenv.Root())
	return m
}

func (m *module) command(dir, program string, args ...string) *exec.Cmd {
	cmd := m.Command(args...)
	cmd.Path, cmd.Args[0], cmd.Dir = program, program, dir
	return cmd
}

func (m *module) goTool(args ...string) *testenv.Outcome {
	return m.Finish(m.command(m.dir, m.tool, args...)).WantCode(0)
}

func (m *module) importer(args ...string) *testenv.Outcome {
	return m.Finish(m.command(m.Project, m.Bin+"/importer", args...))
}

// output returns what the importer has printed after its package noisy. Nothing else may have printed.
func (m *module) output(t *testing.T, args ...string) string {
	t.Helper()
	o := m.importer(args...).WantCode(0)
	want(t, o.Stderr, "noise\n")
	return strings.TrimSpace(strings.TrimPrefix(o.Stdout, "noise\n"))
}

func TestAnotherModulesBinaryRunsSandboxedSteps(t *testing.T) {
	m := newModule(t)
	m.goTool("build", "-ldflags=-s -w", "-o", m.Bin+"/importer", ".")
	binary := must(elf.Open(m.Bin + "/importer"))(t)
	defer binary.Close()
	wantText(t, must(binary.ImportedLibraries())(t), "libc.so.6")

	for _, level := range []string{"none", "minimal", "standard", "strict", "paranoid"} {
		if level == "paranoid" && strings.Contains(m.Nightherd("doctor").Stdout, "the paranoid level and CPU limits are refused") {
			m.importer("command", level).WantCode(1, "the paranoid level demands")
		} else {
			want(t, m.output(t, "command", level), level+` "out\n" ""`)
		}
	}
	want(t, m.output(t, "restricted"), "42")

	for cli, api := range map[string][2]string{"claude": {"anthropicApi", ""}, "codex": {"openAiApi", "/v1"}} {
		model := &scripted.Model{Commands: []string{"id -u > " + cli}, Answer: "Done.", Accept: scripted.Only(realKey)}
		m.SetCredential(cli, api[0], map[string]string{"apiKey": realKey, "url": m.Serve(model) + api[1]})
		want(t, m.output(t, "agent", cli), "Done.")
		want(t, m.Read(cli), "1000\n")
	}

	// A crash loses nothing, and repeats nothing.
	id := strings.Fields(m.importer("crash").Stdout)[1]
	m.output(t, "resume", id)
	want(t, m.Read("effects"), `{"n":1}{"n":2}`)

	// No handler stands in a signal's way, and the step goes with the program.
	cmd := m.command(m.Project, m.Bin+"/importer", "linger")
	want(t, cmd.Start(), nil)
	testenv.Await(t, "the command", func() bool { return m.Exists("began") })
	want(t, cmd.Process.Signal(syscall.SIGTERM), nil)
	want(t, m.Finish(cmd).Process.Sys().(syscall.WaitStatus).Signal(), syscall.SIGTERM)
	testenv.Await(t, "the step's end", func() bool { return !worksIn(m.Project) })

	// The control: without its import of nightherd, the package needy is initialised in each step.
	m.goTool("build", "-ldflags=-s -w", "-tags=control", "-o", m.Bin+"/importer", ".")
	m.importer("command", "standard").WantCode(1, "NEEDY is not set")

	wantText(t, m.goTool("test", "-count=1", "-vet=off", "-v", ".").Stdout, "--- PASS: TestACommandRunsFromATestBinary")
}

// The page's first block of Go is a program, which is run. The others are parts of the examples.
func TestThePagesExamplesRun(t *testing.T) {
	m := newModule(t)
	blocks := regexp.MustCompile("(?ms)^```go\n(.*?)^```").FindAllStringSubmatch(m.Read(testenv.Root()+"/docs/go.md"), -1)
	m.Write(m.dir+"/page/main.go", blocks[0][1])
	model := &scripted.Model{Commands: []string{"touch worked"}, Answer: "Fixed."}
	m.Env = append(m.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+m.Serve(model))
	o := m.goTool("run", "./page")
	want(t, o.Stdout+o.Stderr, "Fixed. 240\n")
	want(t, m.Exists(m.dir+"/worked"), true)

	flat := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for _, block := range blocks[1:] {
		if !strings.Contains(flat(m.Read(testenv.Root()+"/example_test.go")), flat(block[1])) {
			t.Errorf("no example has:\n%s", block[1])
		}
	}
}
