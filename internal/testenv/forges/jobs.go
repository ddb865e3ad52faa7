package forges

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Job is one try of a job of CI.
type Job struct {
	Name string
	// State is "success", "failure", or "pending" while it runs.
	State string
	// Log is "" for the status of an outside service.
	Log string
}

// job is a [Job] on a stand-in.
type job struct {
	Job
	id     int
	commit string
}

func (r *repository) ReportJob(commit string, j Job) {
	defer r.lock()()
	r.jobs = append(r.jobs, job{Job: j, id: r.nextID(), commit: commit})
}

// jobsOf returns every try for a commit, oldest first.
func (r *repository) jobsOf(commit string) []job {
	return slices.DeleteFunc(slices.Clone(r.jobs), func(j job) bool { return j.commit != commit })
}

// ownJob returns the job that the path names, unless that is an outside service's.
func (c *call) ownJob() (_ job, found bool) {
	id, _ := strconv.Atoi(c.PathValue("job"))
	i := slices.IndexFunc(c.repository.jobs, func(j job) bool { return j.id == id && j.Log != "" })
	if i < 0 {
		return job{}, false
	}
	return c.repository.jobs[i], true
}

// retry starts another try of a job. It returns false if there is a later one already.
func (r *repository) retry(j job) (_ job, started bool) {
	if slices.ContainsFunc(r.jobsOf(j.commit), func(other job) bool { return other.Name == j.Name && other.id > j.id }) {
		return job{}, false
	}
	j.id = r.nextID()
	j.State = "pending"
	r.jobs = append(r.jobs, j)
	return j, true
}

// Retries returns how often a stand-in was asked to run a job of a repository again, and has.
func (r *Repository) Retries() int {
	count := 0
	for _, e := range r.Server.Exchanges() {
		isRetry := strings.HasSuffix(e.Path, "/rerun") || strings.HasSuffix(e.Path, "/retry")
		if isRetry && e.Status == http.StatusCreated && strings.Contains(e.Path, r.Name()) {
			count++
		}
	}
	return count
}

// plainText is a response that is not JSON.
type plainText string

// decorated returns a log as a runner stores it.
func decorated(log, format string) plainText {
	var text strings.Builder
	for line := range strings.Lines(log) {
		fmt.Fprintf(&text, format, strings.TrimSuffix(line, "\n"))
	}
	return plainText(text.String())
}
