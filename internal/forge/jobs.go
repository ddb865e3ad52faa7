package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node/outbound"
)

// This file has the jobs of CI on each forge.

// stateOf returns the state for any forge's word, or "" for a job that does not count. That is one which
// was skipped or cancelled, or which waits for a person or for such a job.
func stateOf(word string) JobState {
	switch word {
	case "success":
		return JobPassed
	case "failure", "failed", "error", "timed_out", "startup_failure":
		return JobFailed
	case "pending", "queued", "requested", "in_progress", "running", "preparing", "waiting_for_resource":
		return JobRunning
	}
	return ""
}

// latest returns the element with the highest id for each name, in the order of the ids.
func latest[T any](elements []T, identify func(T) (name string, id int64)) []T {
	idOf := func(element T) int64 {
		_, id := identify(element)
		return id
	}
	slices.SortStableFunc(elements, func(a, b T) int { return cmp.Compare(idOf(a), idOf(b)) })
	highest := map[string]int64{}
	for _, element := range elements {
		name, id := identify(element)
		highest[name] = id
	}
	return slices.DeleteFunc(elements, func(element T) bool {
		name, id := identify(element)
		return id != highest[name]
	})
}

func counted(jobs []Job) []Job {
	return slices.DeleteFunc(jobs, func(job Job) bool { return job.State == "" })
}

// readLog returns "" for a log that has expired, that the token may not read, or that is too large to.
func (r *rest) readLog(ctx context.Context, address string) (string, error) {
	reply, err := r.read(ctx, http.MethodGet, address, nil, nil)
	if hasStatus(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone) || errors.Is(err, outbound.ErrTooLarge) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") {
		return "", nil // This is the page for signing in.
	}
	return reply.Text, nil
}

// retry posts a request to run a job again, and reports whether that was accepted.
func (r *rest) retry(ctx context.Context, path string) (bool, error) {
	err := r.post(ctx, path, nil, nil)
	if hasStatus(err, http.StatusForbidden, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}

// statuses lists the latest status that each service has given a commit.
func (h hub) statuses(ctx context.Context, commit string) ([]Job, error) {
	type status struct {
		ID      int64  `json:"id"`
		Context string `json:"context"`
		// GitHub gives the first, and Gitea the second.
		State       string `json:"state"`
		Status      string `json:"status"`
		URL         string `json:"target_url"`
		Description string `json:"description"`
	}
	all, err := list[status](ctx, h.rest, "/commits/"+commit+"/statuses", nil)
	all = latest(all, func(s status) (string, int64) { return s.Context, s.ID })
	return convert(all, func(s status) Job {
		return Job{ID: s.ID, Name: s.Context, State: stateOf(cmp.Or(s.State, s.Status)), URL: s.URL, Commit: commit, Summary: s.Description}
	}), err
}

// hubRun is a run of a workflow, one of its jobs, or a check by an app.
type hubRun struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	URL        string `json:"html_url"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`

	// These are for a run.
	Path  string `json:"path"`
	Event string `json:"event"`

	// These are for a check.
	App struct {
		Slug string `json:"slug"`
	} `json:"app"`
	Output struct {
		Summary string `json:"summary"`
	} `json:"output"`
}

func (r hubRun) job(commit string) Job {
	return Job{ID: r.ID, Name: r.Name, State: stateOf(cmp.Or(r.Conclusion, r.Status)), URL: r.URL, Commit: commit, Summary: r.Output.Summary}
}

// runs lists runs, jobs or checks. A server on which Actions are turned off has none.
func (h hub) runs(ctx context.Context, path string, query url.Values) ([]hubRun, error) {
	type page struct {
		Runs   []hubRun `json:"workflow_runs"`
		Jobs   []hubRun `json:"jobs"`
		Checks []hubRun `json:"check_runs"`
	}
	all, err := listPages(ctx, h.rest, path, query, func(p page) []hubRun { return slices.Concat(p.Runs, p.Jobs, p.Checks) })
	if isNotFound(err) {
		return nil, nil
	}
	return all, err
}

func (h hub) runsFor(ctx context.Context, commit string) ([]hubRun, error) {
	all, err := h.runs(ctx, "/actions/runs", url.Values{"head_sha": {commit}})
	return latest(all, func(r hubRun) (string, int64) { return r.Path + " " + r.Event, r.ID }), err
}

func (h hub) jobsOf(ctx context.Context, run hubRun) ([]hubRun, error) {
	return h.runs(ctx, fmt.Sprintf("/actions/runs/%d/jobs", run.ID), nil)
}

// Jobs asks for those of Actions by that API. They are also checks, but a fine-grained token cannot read any checks.
func (g gitHub) Jobs(ctx context.Context, commit string) ([]Job, error) {
	jobs, err := g.statuses(ctx, commit)
	if err != nil {
		return nil, err
	}
	checks, err := g.runs(ctx, "/commits/"+commit+"/check-runs", nil)
	if err != nil && !IsForbidden(err) {
		return nil, err
	}
	for _, check := range checks {
		if check.App.Slug != "github-actions" {
			jobs = append(jobs, check.job(commit))
		}
	}
	for i := range jobs {
		jobs[i].isOutside = true
	}
	ofActions, err := g.jobsOfActions(ctx, commit)
	return counted(append(jobs, ofActions...)), err
}

// jobsOfActions has a run stand for all its jobs, unless it has ended because some of those have failed.
func (g gitHub) jobsOfActions(ctx context.Context, commit string) ([]Job, error) {
	runs, err := g.runsFor(ctx, commit)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for _, run := range runs {
		whole := run.job(commit)
		whole.isOutside = true
		failed, err := g.failedJobsOf(ctx, run, commit)
		if err != nil {
			return nil, err
		}
		if len(failed) == 0 {
			jobs = append(jobs, whole)
		}
		jobs = append(jobs, failed...)
	}
	return jobs, nil
}

func (g gitHub) failedJobsOf(ctx context.Context, run hubRun, commit string) ([]Job, error) {
	if stateOf(run.Conclusion) != JobFailed {
		return nil, nil
	}
	parts, err := g.jobsOf(ctx, run)
	var failed []Job
	for _, part := range parts {
		if job := part.job(commit); job.State == JobFailed {
			job.Name = run.Name + " / " + job.Name
			failed = append(failed, job)
		}
	}
	return failed, err
}

// JobLog follows a redirect to another host, which does not get the token.
func (g gitHub) JobLog(ctx context.Context, job Job) (string, error) {
	if job.isOutside {
		return "", nil
	}
	return g.readLog(ctx, g.address(fmt.Sprintf("/actions/jobs/%d/logs", job.ID)))
}

func (g gitHub) RetryJob(ctx context.Context, job Job) (bool, error) {
	if job.isOutside {
		return false, nil
	}
	return g.retry(ctx, fmt.Sprintf("/actions/jobs/%d/rerun", job.ID))
}

// Jobs needs only the statuses, since Gitea's own Actions give one for each job.
func (g gitea) Jobs(ctx context.Context, commit string) ([]Job, error) {
	jobs, err := g.statuses(ctx, commit)
	// The same job has another event in its name on the base.
	event := regexp.MustCompile(` \((push|pull_request\w*)\)$`)
	for i, job := range jobs {
		jobs[i].Name = event.ReplaceAllString(job.Name, "")
		if job.Summary == "Has been cancelled" {
			jobs[i].State = ""
		}
		if strings.HasPrefix(job.URL, "/") {
			jobs[i].URL = g.server.Web.Scheme + "://" + g.server.Web.Host + job.URL
		}
	}
	return counted(jobs), err
}

// JobLog finds the job by the web page that its status leads to. The API lists runs only for a repository's
// owners. Anybody else can download the log from that page, if the repository is public.
func (g gitea) JobLog(ctx context.Context, job Job) (string, error) {
	page := regexp.MustCompile(`/actions/runs/\d+/jobs/\d+$`).FindString(job.URL)
	if page == "" {
		return "", nil
	}
	runs, err := g.runsFor(ctx, job.Commit)
	if IsForbidden(err) {
		return g.readLog(ctx, fmt.Sprintf("%s/%s%s/logs", g.server.Web, g.path, page))
	}
	for _, run := range runs {
		parts, err := g.jobsOf(ctx, run)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(parts, func(part hubRun) bool { return strings.HasSuffix(part.URL, page) }); i >= 0 {
			return g.readLog(ctx, g.address(fmt.Sprintf("/actions/jobs/%d/logs", parts[i].ID)))
		}
	}
	return "", err
}

// RetryJob does nothing, since the API of Gitea 1.25 has no way to.
func (gitea) RetryJob(context.Context, Job) (bool, error) { return false, nil }

// Jobs needs only the statuses. GitLab gives one for each of its own jobs, with that job's id.
func (g gitLab) Jobs(ctx context.Context, commit string) ([]Job, error) {
	type status struct {
		ID           int64  `json:"id"`
		Name         string `json:"name"`
		Status       string `json:"status"`
		AllowFailure bool   `json:"allow_failure"`
		URL          string `json:"target_url"`
		Description  string `json:"description"`
	}
	all, err := list[status](ctx, g.rest, "/repository/commits/"+commit+"/statuses", nil)
	all = latest(all, func(s status) (string, int64) { return s.Name, s.ID })
	all = slices.DeleteFunc(all, func(s status) bool { return s.AllowFailure })
	return counted(convert(all, func(s status) Job {
		page := cmp.Or(s.URL, fmt.Sprintf("%s/%s/-/jobs/%d", g.server.Web, g.path, s.ID))
		return Job{ID: s.ID, Name: s.Name, State: stateOf(s.Status), URL: page, Commit: commit, Summary: s.Description}
	})), err
}

func (g gitLab) JobLog(ctx context.Context, job Job) (string, error) {
	return g.readLog(ctx, g.address(fmt.Sprintf("/jobs/%d/trace", job.ID)))
}

func (g gitLab) RetryJob(ctx context.Context, job Job) (bool, error) {
	return g.retry(ctx, fmt.Sprintf("/jobs/%d/retry", job.ID))
}
