package forges

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// GiteaWorkflow is a workflow for Gitea's Actions. Committed at [GiteaWorkflowFile], it gives each push the job
// "lint", whose log and result a test then supplies with [Backend.ReportJob].
const (
	GiteaWorkflowFile = ".gitea/workflows/ci.yml"
	GiteaWorkflow     = "name: CI\non: push\njobs:\n  lint:\n    runs-on: tests\n    steps: [{run: make lint}]\n"
)

func (g *giteaRepository) Review(by User, number int, review Review) {
	lines := each(review.Lines, func(c LineComment) object { return object{"path": c.Path, "new_position": c.Line, "body": c.Body} })
	g.Call(by, fmt.Sprintf("POST ./pulls/%d/reviews", number), object{"event": review.Event, "body": review.Body, "comments": lines}, nil)
}

// MergePullRequest fails while Gitea is looking for conflicts, which it does in the background after a push.
func (g *giteaRepository) MergePullRequest(number int) {
	g.Call(Owner, fmt.Sprintf("POST ./pulls/%d/merge", number), object{"Do": "merge"}, nil)
}

// ReportJob takes the place of a runner for a job with a log, so that Gitea itself keeps that and sets the status.
func (g *giteaRepository) ReportJob(commit string, job Job) {
	if job.Log == "" {
		g.Call(Owner, "POST ./statuses/"+commit, object{"state": job.State, "context": job.Name, "target_url": g.r.Server.URL + "/the-run"}, nil)
		return
	}
	task := g.takeTask(commit)
	now := timestamp(time.Now())
	rows := each(strings.Split(job.Log, "\n"), func(line string) object { return object{"time": now, "content": line} })
	g.callAsRunner("UpdateLog", object{"taskId": task, "index": 0, "rows": rows, "noMore": true}, nil)
	g.callAsRunner("UpdateTask", object{"state": object{"id": task, "result": "RESULT_" + strings.ToUpper(job.State), "stoppedAt": now}}, nil)
}

// giteaRunner is a runner that is registered for one repository.
type giteaRunner struct {
	UUID, Token string
	// tasks holds the id of the task for each commit.
	tasks map[string]string
}

func (g *giteaRepository) takeTask(commit string) string {
	if g.runner.tasks == nil {
		var registration struct{ Token string }
		g.Call(Owner, "POST ./actions/runners/registration-token", nil, &registration)
		var answer struct{ Runner giteaRunner }
		g.callAsRunner("Register", object{"name": "tests", "token": registration.Token, "labels": []string{"tests"}}, &answer)
		g.runner = answer.Runner
		g.runner.tasks = map[string]string{}
	}
	testenv.Await(g.r.t, "a job for "+commit, func() bool {
		if g.runner.tasks[commit] != "" {
			return true
		}
		var answer struct {
			Task struct {
				ID      string
				Context struct{ SHA string }
			}
		}
		g.callAsRunner("FetchTask", object{}, &answer)
		g.runner.tasks[answer.Task.Context.SHA] = answer.Task.ID
		if answer.Task.ID == "" {
			time.Sleep(100 * time.Millisecond)
		}
		return false
	})
	return g.runner.tasks[commit]
}

// callAsRunner speaks the protocol of Gitea's runners, in its JSON form.
func (g *giteaRepository) callAsRunner(method string, body object, result any) {
	t := g.r.t
	t.Helper()
	address := strings.TrimSuffix(string(g.api), "/v1") + "/actions/runner.v1.RunnerService/" + method
	request, err := http.NewRequest(http.MethodPost, address, strings.NewReader(testenv.JSON(body)))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Runner-Uuid": {g.runner.UUID}, "X-Runner-Token": {g.runner.Token}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && result != nil {
		err = json.Unmarshal(answer, result)
	}
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s %v", method, response.Status, answer, err)
	}
}
