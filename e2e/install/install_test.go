//go:build dist

package install

import (
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// unpack returns the folder that an archive holds.
func (m *machine) unpack(platform string) string {
	archive := m.download("*_" + platform + ".tar.gz")
	m.sh("tar -xzf " + archive)
	return strings.TrimSuffix(archive, ".tar.gz")
}

func TestTheMainJobRunsFromTheArchive(t *testing.T) {
	m := newMachine(t)
	dir := m.unpack("linux_" + runtime.GOARCH)
	m.sh(dir+"/nightherd version", "nightherd v"+version(t)+" ")
	m.sh(dir + "/nightherd schema | cmp - " + dir + "/workflow.schema.json")
	m.fix(dir+"/nightherd", dir+"/examples/sample")
}

// It is built as Go does by default, which with a C compiler is not static.
func TestTheMainJobRunsAfterGoInstall(t *testing.T) {
	m := newMachine(t)
	if out, err := exec.Command("git", "clone", "-q", "file://"+testenv.Root(), m.scratch+"/clone").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m.sh("cd clone && " + goCommand() + " install ./cmd/nightherd")
	m.sh("mv clone/examples/sample . && rm -rf clone")
	m.sh("go/bin/nightherd version", "nightherd v"+strings.TrimSuffix(version(t), "+dirty")+" ")
	m.fix("$scratch/go/bin/nightherd", "sample")
}

func TestAPackagesVersionIsTheOneThatGoWorksOut(t *testing.T) {
	m := newMachine(t)
	script := string(must(os.ReadFile(testenv.Root() + "/tools/dist/version.sh")))
	const commit = "git -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m Change"
	m.sh(`git init -q tiny && cd tiny && printf 'module tiny\n\ngo 1.26\n' >go.mod && echo 'package main; func main() {}' >main.go && git add .`)
	for _, change := range []string{commit, "git tag v0.9.0-rc.1", commit, "git tag v1.2.9", commit, "touch file"} {
		m.sh("cd tiny && " + change + " && " + goCommand() + " build -o ../program")
		if got, want := "v"+m.sh("cd tiny\n"+script), must(buildinfo.ReadFile(m.scratch+"/program")).Main.Version+"\n"; got != want {
			t.Errorf("after %s it is %q, want %q", change, got, want)
		}
	}
}

func TestEveryFileHasItsChecksum(t *testing.T) {
	check := exec.Command("sha256sum", "--check", "--strict", "SHA256SUMS")
	check.Dir = testenv.Root() + "/dist"
	out, err := check.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, file := range must(os.ReadDir(check.Dir)) {
		if file.Name() != "SHA256SUMS" && !strings.Contains(string(out), file.Name()+": OK\n") {
			t.Errorf("%s has none", file.Name())
		}
	}
}

func TestEachArchiveHasItsPlatformsBinaryAndTheLicencesOfWhatIsInIt(t *testing.T) {
	for platform, cpu := range map[string]any{"linux_amd64": elf.EM_X86_64, "linux_arm64": elf.EM_AARCH64, "darwin_amd64": macho.CpuAmd64, "darwin_arm64": macho.CpuArm64} {
		t.Run(platform, func(t *testing.T) {
			dir := newMachine(t).unpack(platform)
			binary := dir + "/nightherd"
			var got any
			if strings.HasPrefix(platform, "darwin") {
				got = must(macho.Open(binary)).Cpu
			} else {
				file := must(elf.Open(binary))
				if got = file.Machine; slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
					t.Error("the binary is not static")
				}
			}
			if got != cpu {
				t.Errorf("the binary is for %v", got)
			}
			licences := string(must(os.ReadFile(dir+"/LICENSE"))) + string(must(os.ReadFile(dir+"/THIRD-PARTY-LICENSES")))
			wanted := []string{"Apache License", "Mozilla Public License Version 2.0", "Fabrice Bellard", "luxon"}
			for _, module := range must(buildinfo.ReadFile(binary)).Deps {
				wanted = append(wanted, "\n"+module.Path+"@"+module.Version+"\n")
			}
			for _, text := range wanted {
				if !strings.Contains(licences, text) {
					t.Errorf("the licences lack %q", text)
				}
			}
		})
	}
}

// The workflow uses QuickJS and SQLite, which are translated for each architecture. qemu cannot run a sandbox.
func TestTheArmBinaryRunsAWorkflowUnderQemu(t *testing.T) {
	m := newMachine(t)
	program := "qemu-aarch64 " + m.unpack("linux_arm64") + "/nightherd"
	m.sh(program+" version", version(t), "linux/arm64")
	m.sh(`echo '{"type": "code", "parameters": {"jsCode": "return {product: $json.n * 7}"}}' >flow.json`)
	m.sh(program+` run flow.json --input '{"n": 6}'`, `"product": 42`)
	m.sh(program+" executions list", "success")
}

func TestTheNpmPackageHasWhatItsManifestNames(t *testing.T) {
	m := newMachine(t)
	m.sh("tar -xzf " + m.download("n8n-nodes-nightherd-*.tgz"))
	var manifest struct {
		N8n struct{ Nodes, Credentials []string }
	}
	if err := json.Unmarshal(must(os.ReadFile(m.scratch+"/package/package.json")), &manifest); err != nil || manifest.N8n.Nodes == nil {
		t.Fatalf("it names no nodes: %v", err)
	}
	for _, file := range slices.Concat(manifest.N8n.Nodes, manifest.N8n.Credentials) {
		if _, err := os.Stat(filepath.Join(m.scratch, "package", file)); err != nil {
			t.Error(err)
		}
	}
}
