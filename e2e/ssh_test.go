package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

// sshPorts counts up from below the ports that the system hands out.
var sshPorts atomic.Int32

// sshHost returns a host that has a password for a server of its own.
func sshHost(t *testing.T) (*testenv.Host, *standin.SSH) {
	t.Helper()
	h := newHost(t)
	server, err := standin.StartSSH(t.TempDir(), 19000+int(sshPorts.Add(1)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	h.SetCredential("box", "sshPassword", server.PasswordLogin())
	return h, server
}

func remotely(command string, members ...any) string {
	return chain(step("ssh", object{"command": command, "cwd": "~"}, members...))
}

func TestHostKeysAreChecked(t *testing.T) {
	h, server := sshHost(t)
	const stranger = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	login, entry := server.PasswordLogin(), fmt.Sprintf("[127.0.0.1]:%d ", server.Port)
	run := func(pinned, knownHosts string) *testenv.Outcome {
		login["hostKey"] = pinned
		h.SetCredential("box", "sshPassword", login)
		h.Write(h.Home+"/.ssh/known_hosts", knownHosts)
		return h.Run(remotely("touch ran", "retryOnFail", true))
	}
	run("", "").WantCode(1, "is not known", server.HostKeys[0], "SHA256:", "log in once with ssh")
	run("", "127.0.0.1 "+server.HostKeys[0]).WantCode(1, "is not known") // that is port 22
	run("", "# old\n"+entry+stranger).WantCode(1, "is not the one in "+h.Home+"/.ssh/known_hosts:2", "ssh-keygen -R '"+strings.TrimSpace(entry)+"'")
	run("", "@revoked * "+server.HostKeys[0]+"\n"+entry+server.HostKeys[0]).WantCode(1, "revoked")
	run("", "nonsense\n").WantCode(1, "known_hosts:1", "give the credential a hostKey")
	wantNoText(t, run(stranger, entry+server.HostKeys[0]).WantCode(1, "is not the credential's hostKey").Stderr, "try 1")
	run("", "@cert-authority "+entry+stranger).WantCode(1, "is refused")
	if h.Exists(server.Home + "/ran") {
		t.Fatal("the command ran on a server that was not trusted")
	}

	run("", "@cert-authority "+entry+server.Authority).WantCode(0)
	for _, key := range server.HostKeys {
		run(key, entry+stranger).WantCode(0)
		run(entry+key, "").WantCode(0)
		run("", entry+key+"\r\n").WantCode(0)
	}
	if out, err := exec.Command("ssh-keygen", "-H", "-f", h.Home+"/.ssh/known_hosts").CombinedOutput(); err != nil {
		t.Fatalf("hash known_hosts: %v: %s", err, out)
	}
	wantText(t, h.Read(h.Home+"/.ssh/known_hosts"), "|1|")
	h.Run(remotely("true")).WantCode(0)
}

func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	h, server := sshHost(t)
	login := server.PasswordLogin()
	login["password"] = "not-the-password"
	h.SetCredential("box", "sshPassword", login)
	items := h.Run(remotely("true", "retryOnFail", true, "onError", "continueRegularOutput"), "--input", "[{}, {}]").Items()
	wantText(t, items[1]["error"], `did not accept the sshPassword credential for the user "tester"`)
	if tries := strings.Count(h.Read(server.Log), "Failed password"); tries != 1 {
		t.Errorf("the server saw %d tries, want 1", tries)
	}
}

func TestACommandDoesNotRunOutsideItsFolder(t *testing.T) {
	h, server := sshHost(t)
	item := h.Run(chain(step("ssh", object{"command": "touch ~/ran\ntouch ~/ran", "cwd": "/no/such"}))).Item()
	h.Run(chain(step("ssh", object{"command": "touch ~/ran", "cwd": "={{ $json.folder }}"}))).WantCode(1, "parameters.cwd: the expression gave no value")
	if wantText(t, item["stderr"], "/no/such"); item["code"] == 0.0 || h.Exists(server.Home+"/ran") {
		t.Errorf("the command ran: %v", item)
	}
}

func TestCancellingEndsTheRemoteCommand(t *testing.T) {
	h, server := sshHost(t)
	marker := fmt.Sprintf("7654.%d", server.Port)
	cmd := h.Command("run", h.Workflow(remotely("trap '' TERM; sleep "+marker+" & touch started; wait")))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the command", func() bool { return h.Exists(server.Home + "/started") })
	_ = cmd.Process.Signal(os.Interrupt)
	wantNoText(t, h.Finish(cmd).WantCode(130).Stderr, "may still be running")
	testenv.Await(t, "its end", func() bool { return !testenv.Running(marker) })
}

func TestACommandIsNotRepeatedAfterItsConnectionIsLost(t *testing.T) {
	h, server := sshHost(t)
	workflow := remotely("=echo {{ $itemIndex }} >>runs; [ {{ $itemIndex }} = 1 ] || kill -KILL $PPID", "retryOnFail", true, "onError", "continueRegularOutput")
	items := h.Run(workflow, "--input", "[{}, {}]").Items()
	wantText(t, items[0]["error"], "it may still be running on 127.0.0.1")
	if wantFields(t, items[1], object{"code": 0}); h.Read(server.Home+"/runs") != "0\n1\n" {
		t.Errorf("the runs were %q", h.Read(server.Home+"/runs"))
	}
}

func TestAConnectionThatFailsIsRetried(t *testing.T) {
	h := newHost(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	h.SetCredential("box", "sshPassword", map[string]string{"host": "127.0.0.1", "port": port, "username": "me", "password": standin.Secret})
	h.Run(remotely("true", "retryOnFail", true, "waitBetweenTries", 1)).WantCode(1, "try 2 of 3 failed: connect to 127.0.0.1:"+port)
}

func TestRemoteOutputIsWholeAndRedacted(t *testing.T) {
	h, _ := sshHost(t)
	item := h.Run(remotely("echo " + standin.Secret + " >&2; yes | head -c 12000000")).Item()
	wantFields(t, item, object{"code": 0, "stderr": "[redacted]"})
	if got := len(item["stdout"].(string)); got != 12000000-1 {
		t.Errorf("the item has %d bytes, want all but the last line break", got)
	}
}

func TestALargeFileGoesThereAndBack(t *testing.T) {
	h, server := sshHost(t)
	var content strings.Builder
	for i := range 700_000 {
		fmt.Fprintln(&content, i)
	}
	h.Write("big.txt", content.String())
	h.Write(server.Home+"/big.txt", content.String()+"an older, longer end")
	h.Run(chain(
		step("readWriteFile", object{"fileSelector": "big.txt"}, "name", "Read"),
		step("ssh", object{"resource": "file", "path": "~"}, "name", "Up"),
		step("ssh", object{"resource": "file", "operation": "download", "path": "~/big.txt"}, "name", "Down"),
		step("readWriteFile", object{"operation": "write", "fileName": "back.txt"}, "name", "Write"),
	)).WantCode(0)
	if h.Read("back.txt") != content.String() {
		t.Error("the file has changed on the way")
	}
	h.Run(chain(step("ssh", object{"resource": "file", "operation": "download", "path": "/dev/zero"}))).WantCode(1, "not a regular file")
}
