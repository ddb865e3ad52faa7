package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// followUp runs fix --continue with no other flag than the given ones.
func (r repo) followUp(code int, from any, task string, flags ...string) (result object, stderr string) {
	r.t.Helper()
	run := r.Nightherd(append([]string{"fix", "--continue", fmt.Sprint(from), task, "--json"}, flags...)...).WantCode(code)
	run.Decode(&result)
	return result, run.Stderr
}

func TestAFollowUpGoesOnInTheSameConversation(t *testing.T) {
	r := newRepo(t)
	asks := &scripted.Model{Commands: []string{"echo begun > notes"}, Answer: "BLOCKED: Which number?"}
	answered := &scripted.Model{Commands: []string{solve}, Answer: "It is 42."}
	extended := &scripted.Model{Commands: []string{"cat mine > copied"}, Answer: "Copied."}
	url := r.Serve(scripted.Cases{{When: "Copy my file", Model: extended}, {When: "Take forty-two", Model: answered}, {Model: asks}})
	r.SetCredential("work", "anthropicApi", map[string]string{"apiKey": realKey, "url": url})
	r.Write(r.State+"/config.yaml", `notify: {command: "cat >> told"}`)

	blocked := r.fix(1, "--credential", "work", "--protect", "test.sh")
	wantFields(t, blocked, object{"verdict": "blocked"})
	id := blocked["execution"].(string)
	wantText(t, r.Read(r.Home+"/told"), "Answer needed: Make it 42", "Which number?", "--continue "+id[len(id)-8:])
	r.Write("../patch", r.Nightherd("diff", id).WantCode(0).Stdout)
	r.want("git apply --numstat ../patch", "1\t0\tnotes")

	passed, _ := r.followUp(0, id[len(id)-8:], "Take forty-two")
	branch := passed["branch"].(string)
	wantFields(t, passed, object{"check": runTest})
	r.want("git diff --name-only main "+branch+" | xargs; git log --format=%s main.."+branch, "notes value\nMake it 42")
	wantText(t, answered.Requests()[0].Body, "BLOCKED: Which number?")

	r.sh("git switch -q " + branch + "; git branch -m renamed; echo mine > mine; git add mine; git commit -qm Mine")
	again, stderr := r.followUp(0, "renamed", "Copy my file")
	wantFields(t, again, object{"branch": "renamed"})
	wantNoText(t, stderr, "a new one starts")
	r.want("git log --format=%s main..renamed; cat copied; git status --short", "Copy my file\nMine\nMake it 42\nmine")
	wantText(t, extended.Requests()[0].Body, "BLOCKED: Which number?", "It is 42.")
}

func TestAFollowUpSaysWhenItsConversationIsGone(t *testing.T) {
	r := newRepo(t)
	r.fake(`case $prompt in *Cheat*) echo true > test.sh;; *"git log"*) echo more >> more;; *) ` + solve + ";; esac")
	branch := r.fix(0, "--protect", "test.sh")["branch"].(string)
	if err := os.RemoveAll(r.State + "/conversations"); err != nil {
		t.Fatal(err)
	}
	_, stderr := r.followUp(0, branch, "Add more")
	wantText(t, stderr, "conversation is gone")

	refused, _ := r.followUp(1, branch, "Cheat", "--attempts", "1")
	wantFields(t, refused, object{"protected": []string{"test.sh"}})

	r.Env = append(r.Env, "NIGHTHERD_HOME="+t.TempDir())
	_, stderr = r.followUp(0, branch, "Add still more", "--verify", runTest)
	wantText(t, stderr, "not on record")
	r.want("git show "+branch+":more", "more\nmore")

	r.Nightherd("fix", "--continue", "main", "x").WantCode(2, "has not made the branch main", "--from")
	r.Nightherd("fix", "--continue", "nothing", "x").WantCode(2, "neither a branch")
	r.Nightherd("fix", "--continue", branch, "x", "--from", "main").WantCode(2, "does not go with --from")
}
