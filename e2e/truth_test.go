//go:build browser

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func failsWith(message string) string { return step("stopAndError", object{"errorMessage": message}) }

// halfAYearOn returns a workflow whose only tick in a year is far from now.
func halfAYearOn() (workflow string, tick time.Time) {
	day := time.Now().UTC().AddDate(0, 6, 0)
	tick = time.Date(day.Year(), day.Month(), 15, 3, 0, 0, 0, time.UTC)
	rule := object{"interval": []object{{"field": "cronExpression", "expression": fmt.Sprintf("0 3 15 %d *", tick.Month())}}}
	schedule := object{"name": "Once a year", "type": "scheduleTrigger", "parameters": object{"rule": rule}}
	return testenv.JSON(object{"name": "Stocktaking", "settings": object{"timezone": "UTC"}, "nodes": []object{schedule}}), tick
}

// Each fault is alone on the page when it is looked for, and is mended or dismissed before the next.
func TestBrowserHomeHidesNothing(t *testing.T) {
	h := newSiteHost(t)
	folder := h.Home + "/workflows"
	h.Write(folder+"/sound.yaml", passOn)
	s := startSite(t, h, "--workflows", folder)
	db := s.database()
	b := signedInTab(t, s)
	needsYou := func(selector string, texts ...string) {
		t.Helper()
		b.open("/ui/")
		b.see(selector, texts...)
		b.see("h1", "This needs you")
	}
	b.see("h1", "Nothing needs you")
	b.inspect("home-empty")

	s.put("quiet", failsWith("the rare fault"))
	s.put("noisy", failsWith("the usual fault"))
	rare := s.run("quiet", object{}, "error")
	for range 12 {
		s.run("noisy", object{}, "error")
	}
	// An id begins with its time. This one is from 2024.
	const longAgo = "01900000-0000-7000-8000-000000000000"
	s.alter(db, `UPDATE executions SET id = $2, created_at = 1717986918400 WHERE id = $1`, rare, longAgo)
	s.alter(db, `UPDATE journal SET execution = $2 WHERE execution = $1`, rare, longAgo)
	needsYou(".failures", "12 failures", "9 more of noisy", "the rare fault")
	b.inspect("home-failures")
	b.press(".failures .dismissable button")
	b.see(".failures", "11 failures")
	b.press(".failures h2 button")
	needsYou(".failures", "the rare fault")
	wantNoText(t, b.text("main"), "noisy")
	b.press(".failures .dismissable button")
	b.see("h1", "Nothing needs you")
	// A failure that was dismissed is news again if it happens again.
	s.API("POST", "/executions/"+longAgo+"/resume", "").Want(200)
	s.AwaitStatus(longAgo, "error")
	needsYou(".failures", "the rare fault")
	b.press(".failures .dismissable button")

	s.put("heavy", step("noOp", object{}, "runsOn", "gpu"))
	queued := s.run("heavy", object{}, "queued")
	needsYou("#stuck", "it needs one with gpu")
	s.API("POST", "/executions/"+queued+"/cancel", "").Want(200)

	yearly, tick := halfAYearOn()
	s.put("yearly", yearly)
	testenv.Await(t, "the schedule", func() bool {
		return s.alter(db, `UPDATE schedules SET next_fire = $1`, tick.AddDate(-1, 0, 0).UnixMilli())
	})
	s.Kill()
	s.startAgain("--workflows", folder)
	s.AwaitLog("missed a tick")
	needsYou("#missed", "Stocktaking yearly", "no server was running in time")
	b.inspect("home-missed")
	b.press("#missed button")
	b.see("h1", "Nothing needs you")

	estimate := budget.Charge{ID: "cut off", USD: new(1.5), Estimated: true, Day: time.Now().UTC().Format(time.DateOnly)}
	estimate.Payer.Execution = queued
	if err := db.PutCharge(t.Context(), estimate); err != nil {
		t.Fatal(err)
	}
	b.open("/ui/executions/" + queued)
	b.see("#cost", "about $1.50")

	h.Write(folder+"/sound.yaml", "type: noSuchType")
	s.AwaitLog("a workflow is broken")
	needsYou("#broken", "sound", "last good version")
}

// sendBackAgent stands in for Claude Code. It crashes if it is told to.
const sendBackAgent = `prompt=$(cat) answer=Done. cost=0.25
case $prompt in
*"Crash"*) echo "out of memory" >&2; exit 1;;
*"Again"*) echo "$*" | grep -o -e --resume > resumed; printf '\0second' > picture;;
*) echo 42 > value; printf '\0first' > picture; sed -i 's/$/\r/' notes;;
esac
` + reportsCost

func TestBrowserSaysWhatCameOfSendingBack(t *testing.T) {
	r := newSiteRepo(t)
	r.Write("notes", "a note\n")
	r.commit()
	r.Fake("claude", sendBackAgent)
	s := startSite(t, r.Host)
	s.putFix()
	id := s.run("fix", object{"task": "Make it 42", "verify": runTest, "agents": []string{"claude"}, "approve": true}, "waiting")
	b := signedInTab(t, s)
	b.open("/ui/executions/" + id + "/review")
	b.see("#standing", "1 attempt", "$0.25 so far")
	b.want(`[data-path="notes"] :is(.del, .add)`, "a note\na note‹CR›\n")
	firstPatch := b.try(`document.getElementById("patch").href`)

	b.fill("comment", "Crash now.")
	b.press("#send-back")
	b.see(".timeline .bad", "Agent")
	b.see(".node.bad", "Agent")
	b.press("#summary .question")
	b.see("#revision", "could not finish", "the same change as before", "out of memory")
	b.see("#standing", "2 attempts", "$0.25")
	b.see("#reply textarea", "Crash now.")
	b.inspect("review-unchanged")

	b.fill("comment", "Again, please.")
	b.press("#send-back")
	b.press("#summary .question")
	b.see(`[data-path="resumed"] .add`, "--resume")
	b.see("#standing", "3 attempts", "$0.25 or more") // After a crash, what the CLI says of its cost cannot be shared out.
	b.want("#revision", "")

	// The patch has a binary file, so it comes from the workspace's file, which each turn has overwritten.
	r.Write("../patch", b.fetch(b.try(`document.getElementById("patch").href`)))
	r.want("git apply --whitespace=nowarn ../patch && cat resumed && tail -c 6 picture", "--resume\nsecond")
	wantText(t, b.fetch(firstPatch), "open the review again")

	b.press("#approve")
	b.see("h1", "Succeeded")
	wantNoText(t, b.text("#cost"), "so far")
	if *deployed {
		b.see("#summary", "on field")
	}
	b.press(`#summary [href$="/review"]`)
	b.see(".notice", "Approved", "Sent back")
	wantNoText(t, b.text("main"), "No decision")
}

func TestBrowserApprovesOnlyUnderTheChosenCandidate(t *testing.T) {
	r := newSiteRepo(t)
	r.Fake("claude", `answer=Done. cost=0.1; echo 42 > value; cat /proc/sys/kernel/random/uuid > mark`+reportsCost)
	s := startSite(t, r.Host)
	s.putFix()
	input := object{"task": "Make it 42", "verify": runTest, "agents": []string{"claude"}, "best_of": 2, "approve": true}
	id := s.run("fix", input, "waiting")
	b := signedInTab(t, s)
	b.open("/ui/executions/" + id + "/review")
	b.want(".candidate b", "Candidate 1 claude Chosen\nCandidate 2 claude\n")
	b.inspect("review-candidates")
	chosenMark := b.text(`[data-path="mark"] .add`)

	b.press(".candidate:nth-child(2)")
	b.want("#approve, #send-back, .add-comment", "")
	otherMark := b.text(`[data-path="mark"] .add`)
	wantText(t, b.fetch(b.try(`document.getElementById("patch").href`)), "+"+otherMark)
	wantText(t, r.Nightherd("diff", id, "--candidate", "2").WantCode(0).Stdout, "+"+otherMark)

	b.press("#to-chosen")
	b.press("#approve")
	b.see("h1", "Succeeded")
	r.want("git show "+strings.TrimSpace(b.text("#published code"))+":mark", strings.TrimSpace(chosenMark))
}

// The agent is the real one here, since the key must reach the model through the gateway.
func TestBrowserRunsFixFromItsFormWithAStoredKey(t *testing.T) {
	r := newSiteRepo(t)
	model := &scripted.Model{Commands: []string{solve}, Answer: "It is 42 now.", Accept: scripted.Only(realKey)}
	r.SetCredential("work", "anthropicApi", map[string]string{"apiKey": realKey, "url": r.Serve(model)})
	s := startSite(t, r.Host)
	s.putFix()
	b := signedInTab(t, s)
	b.open("/ui/workflows/fix")
	b.see(`[name="key.anthropicApi"] :checked`, "work")
	b.inspect("workflow")
	b.fill("input.task", "Make it 42")
	b.fill("input.verify", runTest)
	b.press("#run")
	b.see("h1", "Succeeded")
	r.want("git show "+strings.TrimSpace(b.text("#published code"))+":value", "42")
}
