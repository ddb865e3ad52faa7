package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// firstExample writes out the first workflow on a page of the docs, outside the repository.
func (r repo) firstExample(page string) string {
	block := regexp.MustCompile("(?ms)^```yaml\n(.*?)^```").FindStringSubmatch(r.Read(testenv.Root() + "/docs/" + page))
	return r.Write(r.Home+"/example.yaml", block[1])
}

func TestTheShortFormsFirstExampleUpgradesAPackage(t *testing.T) {
	r := newRepo(t)
	r.Env = append(r.Env, "PATH="+os.Getenv("PATH")+":"+testenv.GoDir())
	// The packages import nothing else, so the check has no standard library to compile.
	r.Write("go.mod", "module shop\n\ngo 1.22\n\nrequire example.com/words v1.0.0\n\nreplace example.com/words => ./v1\n")
	r.Write("shop.go", "package shop\n\nimport \"example.com/words\"\n\nconst Name = words.Old\n")
	for version, name := range map[string]string{"v1": "Old", "v2": "New"} {
		r.Write(version+"/go.mod", "module example.com/words\n")
		r.Write(version+"/words.go", "package words\n\nconst "+name+" = 1\n")
	}
	r.Write(".nightherd.yaml", "env: {GOPROXY: \"off\"}\n") // Otherwise go list -u would ask the network.
	r.commit()
	first := &scripted.Model{Commands: []string{"sed -i s,./v1,./v2, go.mod"}, Answer: "I have changed go.mod."}
	second := &scripted.Model{Commands: []string{"sed -i s/Old/New/ shop.go"}, Answer: "It builds again."}
	r.login(scripted.Cases{{When: notDone, Model: second}, {Model: first}})
	file := r.firstExample("short-form.md")

	r.Nightherd("run", file, "--input", `{"pakage": "a"}`).WantCode(2, `there is no input "pakage"; did you mean "package"?`)
	r.Nightherd("run", file).WantCode(2, "input package: it is required")
	r.Nightherd("run", file, "--input", `{"package": "example.com/words"}`).WantCode(3, "round 2 of 3", "Publish the upgrade?")
	wantText(t, first.Requests()[0].Body, "Upgrade example.com/words, and mend what breaks. example.com/words v1.0.0", "BLOCKED:")
	wantText(t, second.Requests()[0].Body, "I have changed go.mod.", "undefined: words.Old")
	wantText(t, r.Nightherd("approvals", "--json").Stdout, "+const Name = words.New", "Attempts  2 of 3")
	r.wantNoBranch()

	r.Write(file, "steps: [{fail: The execution has its own copy.}]")
	branch := r.Nightherd("approve", r.lastExecution()).WantCode(0).Item()["branch"].(string)
	wantText(t, r.sh("git show "+branch), "Upgrade example.com/words", "It builds again.", "+replace example.com/words => ./v2")
}

func TestGettingStartedPlansApprovesImplementsVerifiesAndPublishes(t *testing.T) {
	r := newRepo(t)
	r.addMakefile()
	planner := &scripted.Model{Commands: []string{"echo 0 > value"}, Answer: "Write 42."}
	builder := &scripted.Model{Commands: []string{"grep 1 value && " + solve}, Answer: "Done."}
	r.login(scripted.Cases{{When: "Carry out this plan", Model: builder}, {Model: planner}})
	r.Nightherd("run", r.firstExample("getting-started.md"), "--input", `{"task": "Make it 42"}`).WantCode(3)
	wantFields(t, r.Nightherd("approvals", "--json").Items()[0], object{"details": "Write 42."})
	branch := r.Nightherd("approve", r.lastExecution()).WantCode(0).Item()["branch"].(string)
	wantText(t, builder.Requests()[0].Body, "Write 42.")
	r.want("git show "+branch+":value", "42")
}

func TestALinesChangesArePublishedAndItsValuesStayData(t *testing.T) {
	r := newRepo(t)
	const hostile = `a b'; touch "pwned" $(touch pwned) *`
	file := r.Write(r.Home+"/lines.yaml", `
inputs: {words: {type: list}}
steps:
  - id: count
    run: |
      printf '%s\n' {{ inputs.words }} > words
      echo "[{{ inputs.words[0] }}]" >> words
      `+solve+`
      echo '{"lines": '$(wc -l < words)'}'
    format: json
  - {id: stops, run: "false\ntouch pwned", continue_on_error: true}
  - verify: `+runTest+`
  - publish: "{{ steps.count.stdout.lines }} lines, exit code {{ steps.stops.exit_code }}"
`)
	before := r.sh(usersState)
	branch := r.Nightherd("run", file, "--input", testenv.JSON(object{"words": []string{hostile, "-n"}})).Item()["branch"].(string)
	r.want("git show --format=%s --name-only "+branch, "3 lines, exit code 1\n\nvalue\nwords")
	r.want("git show "+branch+":words", hostile+"\n-n\n["+hostile+"]")
	r.want(usersState, before)

	// What has not passed as it is now is never published.
	r.Write(file, "steps: [{run: "+solve+"}, {verify: "+runTest+"}, {run: touch late}, {publish: Late}]")
	r.Nightherd("run", file).WantCode(1, `line 1: step "Publish": `, "has not passed")
	r.want("git branch --list 'nightherd/late*'", "")
}

func TestParallelLinesMeetAndOnlyThoseThatFailedAreResumed(t *testing.T) {
	r := newRepo(t)
	r.Write(".gitignore", "node_modules\n")
	r.Write("node_modules/own", "")
	r.commit()
	// Each waits for the others, and the first two fail unless they have run before.
	meet := func(name string) string {
		return "cat node_modules/own node_modules/added; touch node_modules/" + name + "; echo >> " + name +
			"; until test -e a -a -e b -a -e c; do sleep 0.02; done"
	}
	file := r.Write(r.Home+"/parallel.yaml", `
steps:
  - run: touch node_modules/added
  - parallel:
      - {id: a, run: "`+meet("a")+`; test $(wc -l < a) = 2"}
      - {id: b, run: "`+meet("b")+`; test $(wc -l < b) = 2"}
      - {id: c, run: "`+meet("c")+`"}
  - run: echo $(wc -l < a) $(wc -l < b) $(wc -l < c) $(ls node_modules)
`)
	r.Nightherd("run", file).WantCode(1, `line 5: step "a": the command ended with exit code 1`)
	wantFields(t, r.Nightherd("resume", r.lastExecution()).Item(), object{"stdout": "2 2 1 added own"})
}

func TestAWorkflowInTheShortFormChecksWhatItGivesAnother(t *testing.T) {
	h := newHost(t)
	h.Write("double.yaml", "inputs: {number: integer}\nsteps: [{set: {twice: '{{ inputs.number * 2 }}'}}]")
	const caller = "steps:\n  - each: [1, 2]\n    workflow: double.yaml\n    inputs: {number: '{{ item }}'}"
	wantFields(t, h.Nightherd("run", h.Write("main.yaml", caller)).Item(), object{"results[0].twice": 2, "results[1].twice": 4})
	h.Write("main.yaml", strings.Replace(caller, "number", "numbr", 1))
	h.Nightherd("run", "main.yaml").WantCode(2, `line 4: step "Workflow": inputs: double.yaml has no input "numbr"; did you mean "number"?`)
}

func TestTheFixThatAnEarlierReleaseWroteOutStillRuns(t *testing.T) {
	r := newRepo(t)
	r.fake(`case $prompt in *"` + notDone + `"*) ` + solve + `;; *) echo 41 > value;; esac`)
	input := `{"task": "Make it 42", "verify": "sh test.sh", "approve": true, "unknown": 1}`
	r.Nightherd("run", testenv.Root()+"/e2e/testdata/released/fix.yaml", "--input", input).WantCode(3)
	item := r.Nightherd("approve", r.lastExecution()).Item()
	wantFields(t, item, object{"attempts": 2})
	r.want("git show "+item["branch"].(string)+":value", "42")
}
