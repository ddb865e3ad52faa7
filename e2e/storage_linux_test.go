package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func latestID(h *testenv.Host) string {
	var list []struct{ ID string }
	h.Nightherd("executions", "list", "--json").WantCode(0).Decode(&list)
	return list[0].ID
}

func TestARunAsksOnATerminal(t *testing.T) {
	h := newHost(t)
	flow := h.Workflow(step("approval", object{"message": "Ship\x1b[2J it?", "details": "the diff"}))
	cmd := h.Command("run", flow)
	term := startOnTerminal(t, cmd)
	term.await(t, "Approve?")
	fmt.Fprint(term.keyboard, "perhaps\rYes, looks right\r")
	wantFields(t, h.Finish(cmd).Item(), object{"approval.approved": true, "approval.comment": "looks right"})
	wantText(t, term.final(), "the diff", "Ship\uFFFD[2J it?")

	cmd = h.Command("run", flow)
	term = startOnTerminal(t, cmd)
	term.await(t, "Approve?")
	fmt.Fprint(term.keyboard, "\r")
	h.Finish(cmd).WantCode(3)
}

func TestABackupCanTakeTheStateFoldersPlace(t *testing.T) {
	h := newHost(t)
	h.SetCredential("work", "openAiApi", map[string]string{"apiKey": realKey})
	h.Write("in", "content")
	h.Run(chain(step("readWriteFile", object{"fileSelector": "in"}), step("approval", nil), step("readWriteFile", object{"operation": "write", "fileName": "out"}, "name", "Write"))).WantCode(3)
	h.Nightherd("backup", h.State+"/inside").WantCode(1, "inside the state folder")
	h.Nightherd("backup", "copy").WantCode(0)
	h.Nightherd("backup", "copy").WantCode(1, "exists")
	if err := os.RemoveAll(h.State); err != nil || os.Rename(h.Project+"/copy", h.State) != nil {
		t.Fatal("the copy is not in place: ", err)
	}
	wantText(t, h.Nightherd("executions", "list").Stdout, "interrupted", "this is a backup")
	h.Nightherd("resume", latestID(h)).WantCode(3)
	h.Nightherd("approve", latestID(h)).WantCode(0)
	wantText(t, h.Read("out")+h.Nightherd("credentials", "list").Stdout, "content", "work")
}

func TestAnExecutionThatAReleaseStoredGoesOn(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "NIGHTHERD_KEY="+strings.Repeat("1", 64))
	db, err := sql.Open("sqlite", h.Write(h.State+"/nightherd.db", ""))
	if err == nil {
		_, err = db.Exec(h.Read(testenv.Root() + "/internal/execution/store/testdata/format-3.sql"))
	}
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	wantFields(t, h.Nightherd("approve", latestID(h), "--comment", "late").Item(), object{"title": "kept", "custom": "v", "comment": "late"})
}

// The state folder is a small file system, which the workflow's second step fills.
func TestAFullDiskStopsARunAndDamagesNothing(t *testing.T) {
	h := newHost(t)
	unboxed := func(name, command string) string {
		return step("cliExecute", object{"command": command, "shell": true, "sandboxEnabled": false, "workDir": h.Project}, "name", name)
	}
	flow := h.Workflow(chain(unboxed("A", "echo A >> log"), unboxed("Fill", "echo Fill >> log; test -e once || cat /dev/zero > /mnt/filler; touch once"), unboxed("C", "echo C >> log")))
	cmd := h.Command()
	cmd.Path, cmd.Args = "/usr/bin/env", []string{"env", "NIGHTHERD_HOME=/mnt/state", "bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", "/mnt", "sh", "-c", `
		"$0" run "$1"; echo "full: $?" >> log
		"$0" run "$1"; echo "still full: $?" >> log
		rm /mnt/filler
		"$0" resume $("$0" executions list --status interrupted | awk 'NR == 2 { print $1 }'); echo "resumed: $?" >> log
		cp /mnt/state/nightherd.db* .`, testenv.Binary(), flow}
	h.Finish(cmd).WantCode(0, "database or disk is full")
	if got, want := h.Read("log"), "A\nFill\nfull: 1\nstill full: 1\nFill\nC\nresumed: 0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	db, err := sql.Open("sqlite", h.Project+"/nightherd.db")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict); err != nil || verdict != "ok" {
		t.Errorf("got %q, %v", verdict, err)
	}
}

// The step's folder is a small file system. Without the sandbox, the same line fills it.
func TestAStepIsStoppedBeforeItFillsTheDisk(t *testing.T) {
	h := newHost(t)
	const fill = "while head -c 1000000 /dev/zero >> /mnt/filler; do sleep 0.05; done"
	mounts := []object{{"source": "/mnt", "readWrite": true}}
	flow := h.Workflow(step("cliExecute", object{"command": fill, "shell": true, "additionalMounts": mounts}))
	cmd := h.Command()
	cmd.Path = "/usr/bin/env"
	cmd.Args = []string{"env", "bwrap", "--dev-bind", "/", "/", "--size", "40000000", "--tmpfs", "/mnt", "sh", "-c", `
		"$0" run "$1"; echo more > /mnt/other && echo room >> log
		sh -c "$2"; echo more > /mnt/another || echo full >> log`, testenv.Binary(), flow, fill}
	outcome := h.Finish(cmd)
	wantText(t, outcome.Stdout+outcome.Stderr, "disk space")
	wantText(t, h.Read("log"), "room\nfull\n")
}
