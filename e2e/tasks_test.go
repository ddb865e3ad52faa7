package e2e

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// namedTests is a check that runs each file in tests as a test of that name.
const namedTests = `status=0
{
	echo '<testsuite>'
	for t in tests/*; do
		if sh $t; then echo "<testcase name='$t'/>"; else echo "<testcase name='$t'><failure/></testcase>"; status=1; fi
	done
	echo '</testsuite>'
} > junit.xml
exit $status
`

// newNightRepo returns a repository whose tests pass, for a list of tasks.
func newNightRepo(t *testing.T) repo {
	r := newRepo(t)
	r.Write("test.sh", namedTests)
	r.Write("tests/value", "test -s value\n")
	r.commit()
	return r
}

// obey stands in for the agent with a script that runs the line of its task that begins with "run: ".
func (r repo) obey() { r.fake(`eval "$(echo "$prompt" | sed -n 's/^run: //p')"`) }

// addFile is a line that writes a file, and a test for it.
func addFile(name, content string) string {
	return fmt.Sprintf("echo %[2]s > %[1]s; echo 'grep -q %[2]s %[1]s' > tests/%[1]s-%[2]s", name, content)
}

// writeTasks writes the list that [repo.night] works on, given a title and a line for each task.
func (r repo) writeTasks(titlesAndLines ...string) {
	var list strings.Builder
	list.WriteString("\uFEFF# Tonight\r\n- [x] Done long ago\r\n")
	for i := 0; i < len(titlesAndLines); i += 2 {
		fmt.Fprintf(&list, "- %s\r\n  run: %s\r\n", titlesAndLines[i], titlesAndLines[i+1])
	}
	r.Write(r.Home+"/tonight.md", list.String())
}

func nightArgs(flags ...string) []string {
	return append([]string{"fix", "--tasks", "../tonight.md", "--verify", runTest, "--junit", "junit.xml", "--json"}, flags...)
}

// nightReport is a report's JSON form.
type nightReport struct {
	Tasks        []object
	Combined     object
	Night        object
	Finished     bool
	TotalCostUSD float64 `json:"total_cost_usd"`
}

// column returns one field of every task, with spaces between them.
func (n nightReport) column(field string) string {
	var cells []string
	for _, task := range n.Tasks {
		cells = append(cells, fmt.Sprint(task[field]))
	}
	return strings.Join(cells, " ")
}

func (n nightReport) wantStates(t *testing.T, want string) {
	t.Helper()
	if got := n.column("state"); got != want {
		t.Fatalf("the states are %s, want %s; the reasons: %s", got, want, n.column("reason"))
	}
}

func (r repo) night(code int, flags ...string) (report nightReport) {
	r.t.Helper()
	r.Nightherd(nightArgs(flags...)...).WantCode(code).Decode(&report)
	return report
}

func (r repo) report() (report nightReport) {
	r.t.Helper()
	r.Nightherd("report", "--json").WantCode(0).Decode(&report)
	return report
}

func TestANightCombinesWhatPassesTogetherAndRepeatsNoneOfIt(t *testing.T) {
	r := newNightRepo(t)
	r.obey()
	r.Nightherd("report").WantCode(1, "there is no night yet")
	r.writeTasks(
		"Add a", addFile("a", "one"),
		"Break it", "rm value",
		"Add another a", addFile("a", "two"),
		"Add b, and no a", "echo 1 > b; echo 'test -e b && test ! -e a' > tests/b",
		"Add c", addFile("c", "three"),
	)
	before := r.sh(usersState)
	first := r.night(1, "--combine", "--attempts", "1")
	first.wantStates(t, "passed failed passed passed passed")
	wantFields(t, first.Tasks[0], object{"text": "Add a\nrun: " + addFile("a", "one"), "passed": true, "proof": "tests", "attempts": 1})
	wantFields(t, first.Tasks[1], object{"verdict": "failed", "branch": nil, "before": first.Tasks[0]["before"]})
	wantFields(t, first.Combined, object{"tasks": []int{1, 5}, "left_out.0.reason": "it conflicts with task 1 in a", "left_out.1.number": 4})
	wantText(t, first.Combined["left_out"], "beside the others", "tests/b")
	combined := first.Combined["branch"].(string)
	r.want("git diff --name-only main "+combined, "a\nc\ntests/a-one\ntests/c-three")
	r.want(usersState, before)
	wantText(t, r.Nightherd("report").WantCode(0).Stdout, "4 of 5 tasks passed", "proved by 1 test, +2 -0", "git merge "+combined)

	r.fake("exit 1")
	second := r.night(1, "--combine", "--attempts", "1")
	if second.column("branch") != first.column("branch") || second.Combined["commit"] != first.Combined["commit"] {
		t.Errorf("the second night has %s and %v", second.column("branch"), second.Combined)
	}
	if second.Tasks[1]["execution"] == first.Tasks[1]["execution"] {
		t.Error("the task that had failed was not tried again")
	}

	r.sh(fmt.Sprint("git merge -q ", combined, "; git branch -D ", first.Tasks[2]["branch"]))
	r.night(1, "--attempts", "1").wantStates(t, "merged failed failed passed merged")
}

func TestAFollowUpTakesItsTasksPlaceInTheNight(t *testing.T) {
	r := newNightRepo(t)
	r.obey()
	r.writeTasks("Add a", "true")
	failed := r.night(1, "--attempts", "1")
	passed, _ := r.followUp(0, failed.Tasks[0]["execution"], "run: "+addFile("a", "one"))
	wantFields(t, r.report().Tasks[0], object{"state": "passed", "branch": passed["branch"]})

	r.fake("exit 1")
	wantFields(t, r.night(0, "--attempts", "1").Tasks[0], object{"earlier": true, "branch": passed["branch"]})
}

func TestANightDoesNotBeginWithoutALogin(t *testing.T) {
	r := newNightRepo(t)
	r.writeTasks("Add a", "true")
	r.Nightherd(nightArgs("--agent", "codex", "--detach")...).WantCode(2, "codex login")
	r.Nightherd("report").WantCode(1, "there is no night yet")
}

func TestADetachedPlanCanBeCancelledAndResumed(t *testing.T) {
	r := newNightRepo(t)
	marker := rand.Text()
	r.obey()
	r.writeTasks(
		"First", addFile("a", "one"),
		"Second", "test -e a && test ! -e b || exit; "+addFile("b", "two")+"; sh -c 'sleep 600; :' "+marker,
	)
	var started struct{ ID string }
	r.Nightherd(nightArgs("--in-order", "--detach")...).WantCode(0).Decode(&started)
	t.Cleanup(func() { r.stop(started.ID) })
	testenv.Await(t, "the second task", func() bool { return testenv.Running(marker) })
	r.Nightherd(nightArgs("--in-order", "--detach")...).WantCode(0, "is running already")
	r.report().wantStates(t, "passed running")

	r.Nightherd("cancel", started.ID).WantCode(0)
	r.report().wantStates(t, "passed stopped")
	var resumed nightReport
	r.Nightherd("resume", started.ID).WantCode(0).Decode(&resumed)
	r.want("git log --format=%s main.."+resumed.Tasks[1]["branch"].(string), "Second\nFirst")
}

// stop cancels an execution that would outlive a test which has failed. The test's context has ended by then.
func (r repo) stop(id string) {
	cmd := exec.Command(testenv.Binary(), "cancel", id)
	cmd.Env = r.Env
	_ = cmd.Run() // It has usually ended by itself.
}
