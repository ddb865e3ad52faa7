package forges

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
)

// pullRoutes are those for following a pull request.
func (g gitHub) pullRoutes(storage *httptest.Server) map[string]handler {
	return map[string]handler{
		"GET /pulls/{issue}":               g.getPull,
		"GET /pulls/{issue}/reviews":       g.listReviews,
		"GET /pulls/{issue}/comments":      g.listLineComments,
		"GET /branches/{branch}":           g.getBranch,
		"GET /commits/{commit}/statuses":   g.listStatuses,
		"GET /commits/{commit}/check-runs": g.listCheckRuns,
		"GET /actions/runs":                g.listRuns,
		"GET /actions/runs/{job}/jobs":     g.listJobs,
		"GET /actions/jobs/{job}/logs":     func(c *call) (int, any) { return g.redirectToLog(c, storage) },
		"POST /actions/jobs/{job}/rerun":   g.rerun,
	}
}

func (g gitHub) getPull(c *call) (int, any) {
	p := c.repository.pull(c.issue.number)
	if p == nil {
		return http.StatusNotFound, object{"message": "Not Found"}
	}
	answer := g.pull(c.repository, p)
	answer["merged"] = p.merged
	answer["mergeable"] = true
	if c.repository.mayConflict(p) {
		answer["mergeable"] = nil
	}
	return http.StatusOK, answer
}

func (g gitHub) listReviews(c *call) (int, any) {
	return c.page(each(c.repository.pull(c.issue.number).reviews, func(r review) object {
		state := r.event
		if state == "COMMENT" {
			state = "COMMENTED"
		}
		return object{"id": r.id, "body": r.body, "user": g.user(r.by), "state": state, "html_url": fmt.Sprint(c.repository.webURL(), "#", r.id)}
	}))
}

func (g gitHub) listLineComments(c *call) (int, any) {
	var all []object
	for _, r := range c.repository.pull(c.issue.number).reviews {
		for _, line := range r.lines {
			answer := g.comment(line.comment)
			answer["pull_request_review_id"] = r.id
			answer["path"] = line.path
			answer["original_line"] = line.line
			all = append(all, answer)
		}
	}
	return c.page(all)
}

func (gitHub) getBranch(c *call) (int, any) {
	tip := c.repository.tipOf(c.PathValue("branch"))
	if tip == "" {
		return http.StatusNotFound, object{"message": "Branch not found"}
	}
	return http.StatusOK, object{"name": c.PathValue("branch"), "commit": object{"sha": tip}}
}

func (gitHub) listStatuses(c *call) (int, any) {
	jobs := slices.DeleteFunc(c.repository.jobsOf(c.PathValue("commit")), func(j job) bool { return j.Log != "" })
	slices.Reverse(jobs)
	return c.page(each(jobs, func(j job) object {
		return object{"id": j.id, "context": j.Name, "state": j.State, "target_url": c.repository.url + "/the-run", "description": nil}
	}))
}

// ownJobs returns the latest try of each job of Actions. Here each has a workflow of its own, and its run has its id.
func (gitHub) ownJobs(r *repository, commit string) []job {
	all := r.jobsOf(commit)
	return slices.DeleteFunc(slices.Clone(all), func(j job) bool {
		return j.Log == "" || slices.ContainsFunc(all, func(later job) bool { return later.Name == j.Name && later.id > j.id })
	})
}

func (gitHub) run(r *repository, j job) object {
	page := fmt.Sprint(r.webURL(), "/actions/runs/", j.id)
	run := object{"id": j.id, "name": j.Name, "html_url": page, "status": "completed", "conclusion": j.State}
	if j.State == "pending" {
		run["status"] = "in_progress"
		run["conclusion"] = nil
	}
	return run
}

// pageIn is [call.page] for a list that is a field of an object.
func (c *call) pageIn(field string, all []object) (int, any) {
	status, page := c.page(all)
	return status, object{"total_count": len(all), field: page}
}

func (g gitHub) listCheckRuns(c *call) (int, any) {
	return c.pageIn("check_runs", each(g.ownJobs(c.repository, c.PathValue("commit")), func(j job) object {
		check := g.run(c.repository, j)
		check["app"] = object{"slug": "github-actions"}
		return check
	}))
}

func (g gitHub) listRuns(c *call) (int, any) {
	return c.pageIn("workflow_runs", each(g.ownJobs(c.repository, c.URL.Query().Get("head_sha")), func(j job) object {
		run := g.run(c.repository, j)
		run["name"] = "CI"
		run["path"] = ".github/workflows/" + j.Name + ".yml"
		run["event"] = "pull_request"
		return run
	}))
}

func (g gitHub) listJobs(c *call) (int, any) {
	j, _ := c.ownJob()
	return c.pageIn("jobs", []object{g.run(c.repository, j)})
}

func (gitHub) redirectToLog(c *call, storage *httptest.Server) (int, any) {
	c.header.Set("Location", fmt.Sprintf("%s/%s?repository=%s", storage.URL, c.PathValue("job"), c.repository.path))
	return http.StatusFound, plainText("")
}

// serveLog is the other host on which GitHub keeps logs. It refuses a token, as the real one does.
func (m *model) serveLog(w http.ResponseWriter, r *http.Request) {
	defer m.lock()()
	id, _ := strconv.Atoi(r.URL.Path[1:])
	jobs := m.repositories[r.URL.Query().Get("repository")].jobs
	i := slices.IndexFunc(jobs, func(j job) bool { return j.id == id })
	if i < 0 || r.Header.Get("Authorization") != "" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	const ending = "\n##[error]Process completed with exit code 1.\nPost job cleanup.\nwarning: failed to remove value"
	fmt.Fprint(w, "\ufeff", decorated(jobs[i].Log+ending, "2020-01-01T00:00:00.1234567Z %s\r\n"))
}

func (gitHub) rerun(c *call) (int, any) {
	j, _ := c.ownJob()
	if _, started := c.repository.retry(j); !started {
		return http.StatusForbidden, object{"message": "The workflow run containing this job is already running"}
	}
	return http.StatusCreated, object{}
}
