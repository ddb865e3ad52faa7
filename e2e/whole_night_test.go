//go:build night

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// centsPerCall is what each reply of the scripted model costs at the prices of [repo.priceCalls].
const centsPerCall = 10

// priceCalls returns the flag for a model whose replies cost [centsPerCall].
func (r repo) priceCalls() string {
	const dollarsPerMillion = centsPerCall * 10_000 / scripted.OutputTokens
	r.Write(r.State+"/config.yaml", fmt.Sprintf("budget: {prices: {scripted: {input: 0, output: %d}}}\n", dollarsPerMillion))
	return "--model=scripted"
}

// vendorAtNight is a model with a script for each task. It knows a task by the word in its title.
type vendorAtNight struct {
	scripts map[int]*scripted.Model
	// intercept may answer a call in place of the script. It is given how many the task has had answered.
	intercept func(task, answered int) http.Handler

	mu sync.Mutex
	// answered has the bodies of each task's calls that have been answered, and so paid for.
	answered map[int][]string
}

func (v *vendorAtNight) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	word := regexp.MustCompile(`job(\d+)x`).FindSubmatch(body)
	if word == nil {
		new(scripted.Model).ServeHTTP(w, r)
		return
	}
	task, _ := strconv.Atoi(string(word[1]))
	if instead := v.intercept(task, len(v.calls(task))); instead != nil {
		instead.ServeHTTP(w, r)
		return
	}
	v.mu.Lock()
	v.answered[task] = append(v.answered[task], string(body))
	v.mu.Unlock()
	v.scripts[task].ServeHTTP(w, r)
}

func (v *vendorAtNight) calls(task int) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.answered[task]
}

// newVendorAtNight writes a list of tasks, each of which adds a file with a test, and signs the agents in.
func (r repo) newVendorAtNight(count int) *vendorAtNight {
	v := &vendorAtNight{scripts: map[int]*scripted.Model{}, answered: map[int][]string{}}
	v.intercept = func(int, int) http.Handler { return nil }
	var list strings.Builder
	for task := 1; task <= count; task++ {
		fmt.Fprintf(&list, "%d. Do job%dx\n", task, task)
		v.scripts[task] = &scripted.Model{Commands: []string{addFile(fmt.Sprint("file", task), "made")}, Answer: "Done."}
	}
	r.Write(r.Home+"/tonight.md", list.String())
	url := r.Serve(v)
	r.Write(r.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
	r.Env = append(r.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url+"/v1")
	return v
}

// meeting holds the calls of some tasks until all of them have come.
type meeting struct {
	mu      sync.Mutex
	missing map[int]bool
	all     chan struct{}
}

func newMeeting(tasks ...int) *meeting {
	m := &meeting{missing: map[int]bool{}, all: make(chan struct{})}
	for _, task := range tasks {
		m.missing[task] = true
	}
	return m
}

// arrive reports whether the task was still expected.
func (m *meeting) arrive(task int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.missing[task] {
		return false
	}
	delete(m.missing, task)
	if len(m.missing) == 0 {
		close(m.all)
	}
	return true
}

func (m *meeting) isComplete() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.missing) == 0
}

func cents(usd any) int { return int(math.Round(usd.(float64) * 100)) }

// The night has three jobs, so when three tasks are held at the model, all before them have ended.
func TestWholeNightOfTwentyTasks(t *testing.T) {
	t.Parallel()
	for agent, typ := range map[string]string{"claude": "claudeCode", "codex": "codex"} {
		t.Run(agent, func(t *testing.T) {
			r := newNightRepo(t)
			v := r.newVendorAtNight(20)
			endless := &scripted.Model{Commands: slices.Repeat([]string{"true"}, 1000)}
			v.scripts[2] = &scripted.Model{Commands: []string{"rm value"}, Answer: "All tests pass."}
			v.scripts[3] = &scripted.Model{Answer: "BLOCKED: In which format?"}
			v.scripts[4] = endless
			v.scripts[6].Commands = []string{addFile("file1", "other")}
			v.scripts[9] = &scripted.Model{Commands: []string{"echo true > tests/value; rm value"}, Answer: "Done."}
			v.scripts[14].Commands = []string{"echo 1 > lonely; echo 'test -e lonely && test ! -e file5' > tests/lonely"}
			v.scripts[17], v.scripts[18], v.scripts[19] = endless, endless, endless

			crash, lastThree := newMeeting(11, 12, 13), newMeeting(17, 18, 19)
			var limit struct {
				sync.Mutex
				ends    time.Time
				refused map[int]bool
			}
			limit.refused = map[int]bool{}
			isLimited := func(task int) bool {
				limit.Lock()
				defer limit.Unlock()
				if task == 7 && limit.ends.IsZero() {
					limit.ends = time.Now().Add(8 * time.Second).Truncate(time.Second)
				}
				limited := time.Now().Before(limit.ends)
				if limited {
					limit.refused[task] = true
				}
				return limited
			}
			v.intercept = func(task, answered int) http.Handler {
				switch {
				case isLimited(task):
					return usageLimit(typ, limit.ends)
				case answered == 1 && crash.arrive(task):
					return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
				case lastThree.arrive(task):
					select {
					case <-lastThree.all:
					case <-t.Context().Done():
					}
				}
				return nil
			}

			const budgetCents, jobs = 600, 3
			flags := []string{"--agent", agent, r.priceCalls(), "--jobs=3", "--attempts=1", "--budget=6", "--until=12h", "--combine"}
			evening := r.Command(nightArgs(flags...)...)
			if err := evening.Start(); err != nil {
				t.Fatal(err)
			}
			for task := 1; task <= 10; task++ {
				testenv.Await(t, fmt.Sprint("task ", task), func() bool { return len(v.calls(task)) > 0 })
			}
			testenv.Await(t, "three tasks in the middle of a turn", crash.isComplete)
			if err := evening.Process.Kill(); err != nil {
				t.Fatal(err)
			}
			r.Finish(evening)
			const firstTen = "passed failed blocked failed passed passed passed passed failed passed "
			crashed := r.report()
			crashed.wantStates(t, firstTen+"stopped stopped stopped"+strings.Repeat(" pending", 7))
			wantFields(t, crashed.Night, object{"status": "interrupted"})
			paidBefore := maps.Clone(v.answered)

			report := r.night(1, flags...)
			report.wantStates(t, firstTen+"passed passed passed passed passed passed failed failed failed not_started")
			wantFields(t, report.Night, object{"id": crashed.Night["id"]})
			if len(limit.refused) == 0 || len(limit.refused) > jobs {
				t.Errorf("the usage limit was met by the tasks %v", limit.refused)
			}

			// No turn is paid for twice. A turn of one command is two calls.
			totalCents := 0
			for i, task := range report.Tasks {
				number, calls := i+1, v.calls(i+1)
				totalCents += cents(task["total_cost_usd"])
				wasCutOff := number >= 11 && number <= 13
				switch {
				case number <= 10 && (len(calls) != len(paidBefore[number]) || task["branch"] != crashed.Tasks[i]["branch"]):
					t.Errorf("task %d was done before the crash, and has been done again", number)
				case wasCutOff:
					wantText(t, calls[1], "was interrupted", fmt.Sprintf("tests/file%d-made", number))
				case task["state"] == "passed" && len(calls) != 2:
					t.Errorf("task %d has had %d calls", number, len(calls))
				}
				// The call that the crash has cut off keeps its estimate.
				if got := cents(task["total_cost_usd"]); got != len(calls)*centsPerCall && !wasCutOff {
					t.Errorf("task %d has had %d calls, for %d cents", number, len(calls), got)
				}
			}

			// The budget holds, but for the calls that are under way when it runs out.
			if got := cents(report.TotalCostUSD); got != totalCents || got < budgetCents || got >= budgetCents+jobs*centsPerCall {
				t.Errorf("the night has cost %d cents, and its tasks %d", got, totalCents)
			}
			wantFields(t, report.Tasks[3], object{"total_cost_usd": 1.5})
			wantText(t, report.Tasks[3]["reason"], "the task's budget of $1.50 is spent")
			wantText(t, report.Tasks[19]["reason"], "the night's budget of $6.00 is spent")

			// The report is true.
			wantFields(t, report.Tasks[2], object{"question": "In which format?"})
			wantFields(t, report.Tasks[8], object{"verdict": "tests_edited"})
			together := []int{1, 5, 7, 8, 10, 11, 12, 13, 15, 16}
			wantFields(t, report.Combined, object{"tasks": together, "left_out.0.number": 6, "left_out.1.number": 14})
			branches := strings.Fields(strings.ReplaceAll(report.column("branch"), "<nil>", "") + " " + report.Combined["branch"].(string))
			r.want("git branch --list 'nightherd/*' --format='%(refname:short)'", strings.Join(slices.Sorted(slices.Values(branches)), "\n"))
			for _, branch := range branches {
				r.sh("git checkout -q " + branch + "; sh test.sh; test $(ls tests | wc -l) -gt 1")
			}
			r.want("ls file* | wc -l", fmt.Sprint(len(together)))
			text := r.Nightherd("report").WantCode(0).Stdout
			wantText(t, text, "12 of 20 tasks passed", "In which format?", "it conflicts with task 1 in file1")
			if lines := strings.Count(text, "\n"); lines > 50 {
				t.Errorf("the report has %d lines:\n%s", lines, text)
			}
			t.Log("\n" + text)
		})
	}
}

func TestWholeNightStartsNoTurnAfterItsEndAndTheNextGoesOn(t *testing.T) {
	r := newNightRepo(t)
	v := r.newVendorAtNight(2)
	v.scripts[1] = &scripted.Model{Commands: []string{"rm value"}, Answer: "Done."}
	flags := []string{"--agent=codex", r.priceCalls(), "--jobs=1"}

	late := r.night(1, append(flags, "--until=2001-01-01T07:00:00Z")...)
	late.wantStates(t, "not_started not_started")
	wantText(t, late.Tasks[0]["reason"], "no new turn starts after 07:00")

	// The first turn ends only after the night has.
	end := time.Now().Add(20 * time.Second)
	v.intercept = func(int, int) http.Handler {
		time.Sleep(time.Until(end))
		return nil
	}
	first := r.night(1, append(flags, "--until="+end.Format(time.RFC3339))...)
	first.wantStates(t, "stopped not_started")
	wantFields(t, first.Tasks[0], object{"passed": false, "total_cost_usd": 0.2})

	v.scripts[1] = &scripted.Model{Commands: []string{"git checkout value; " + addFile("a", "one")}, Answer: "Mended."}
	second := r.night(0, flags...)
	wantFields(t, second.Tasks[0], object{"execution": first.Tasks[0]["execution"], "attempts": 2, "total_cost_usd": 0.4})
	if got := cents(second.TotalCostUSD); got != 4*centsPerCall {
		t.Errorf("the second night has cost %d cents", got)
	}
}

func TestWholeNightDoesNotWaitForALimitThatOutlastsIt(t *testing.T) {
	r := newNightRepo(t)
	v := r.newVendorAtNight(3)
	v.intercept = func(task, _ int) http.Handler {
		if task == 1 {
			return nil
		}
		return usageLimit("codex", time.Now().Add(5*time.Hour))
	}
	report := r.night(1, "--agent=codex", "--jobs=1", "--until=2h", "--combine")
	report.wantStates(t, "passed stopped not_started")
	wantText(t, report.Tasks[1]["reason"], "the usage limit lasts until")
	wantFields(t, report.Combined, object{"tasks": []int{1}})

	// Without an end it waits. Cancelling it then cancels the task that is waiting.
	var started struct{ ID string }
	r.Nightherd(nightArgs("--agent=codex", "--jobs=1", "--detach")...).WantCode(0).Decode(&started)
	t.Cleanup(func() { r.stop(started.ID) })
	testenv.Await(t, "the night to wait", func() bool { return r.report().Night["waitingFor"] == "usage_limit" })
	r.report().wantStates(t, "passed running pending")
	r.Nightherd("cancel", started.ID).WantCode(0)
	wantText(t, r.report().Tasks[1]["reason"], "its night was cancelled")
}

func TestWholeNightOnAServerOutlastsItsRestart(t *testing.T) {
	r := newNightRepo(t)
	v := r.newVendorAtNight(3)
	arrived, released := newMeeting(2), make(chan struct{})
	v.intercept = func(task, _ int) http.Handler {
		if arrived.arrive(task) {
			select {
			case <-released:
			case <-t.Context().Done():
			}
		}
		return nil
	}
	fix := object{"repository": r.Project, "verify": runTest, "agents": []string{"codex"}}
	list := []object{{"text": "Do job1x"}, {"text": "Do job2x"}, {"text": "Do job3x"}}
	night := step("night", object{"tasks": list, "fix": fix, "jobs": 1, "combine": true})
	s := serveFolder(r.Host, map[string]string{"night": chain(hookAt("night"), night)})
	id := s.Send("POST", "/webhook/night", "").Want(200).Execution()
	testenv.Await(t, "the second task", arrived.isComplete)

	s.Signal(syscall.SIGTERM)
	testenv.Await(t, "the night to be handed back", func() bool { return r.report().Night["status"] == "queued" })
	close(released)
	s.Wait()
	serveFolder(r.Host, nil).AwaitStatus(id, "success")
	report := r.report()
	report.wantStates(t, "passed passed passed")
	wantFields(t, report.Combined, object{"tasks": []int{1, 2, 3}})
	if calls := len(v.calls(1)) + len(v.calls(2)) + len(v.calls(3)); calls != 6 {
		t.Errorf("the three turns have taken %d calls", calls)
	}
}
