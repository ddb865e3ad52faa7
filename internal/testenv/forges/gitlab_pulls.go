package forges

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// pullRoutes are those for following a merge request.
func (g gitLab) pullRoutes() map[string]handler {
	return map[string]handler{
		"GET /merge_requests/{issue}":               g.getMergeRequest,
		"GET /merge_requests/{issue}/notes":         g.listMergeRequestNotes,
		"POST /merge_requests/{issue}/notes":        g.createNote,
		"GET /repository/branches/{branch}":         g.getBranch,
		"GET /repository/commits/{commit}":          g.getCommit,
		"GET /repository/commits/{commit}/statuses": g.listStatuses,
		"GET /jobs/{job}/trace":                     g.getTrace,
		"POST /jobs/{job}/retry":                    g.retry,
	}
}

// MergeForPipeline has GitLab say that a merge request's pipeline runs on the given merge of its two branches.
func (r *Repository) MergeForPipeline(number int, commit string) {
	standIn := r.Backend.(*repository)
	defer standIn.lock()()
	standIn.pull(number).trialMerge = commit
}

func (g gitLab) getMergeRequest(c *call) (int, any) {
	p := c.repository.pull(c.issue.number)
	if p == nil {
		return http.StatusNotFound, object{"message": "404 Not found"}
	}
	answer := g.mergeRequest(c.repository, p)
	answer["has_conflicts"] = false
	answer["merge_status"] = "can_be_merged"
	if c.repository.mayConflict(p) {
		answer["merge_status"] = "checking"
	}
	if p.trialMerge != "" {
		answer["head_pipeline"] = object{"ref": fmt.Sprintf("refs/merge-requests/%d/merge", p.Number), "sha": p.trialMerge}
	}
	return http.StatusOK, answer
}

func (g gitLab) listMergeRequestNotes(c *call) (int, any) {
	notes := each(c.issue.comments, g.note)
	for _, r := range c.repository.pull(c.issue.number).reviews {
		if r.event == "PENDING" {
			continue
		}
		note := g.note(r.comment)
		if r.event == "APPROVED" {
			note["body"] = "approved this merge request"
			note["system"] = true
		}
		if note["body"] != "" {
			notes = append(notes, note)
		}
		for _, line := range r.lines {
			note := g.note(line.comment)
			note["position"] = object{"new_path": line.path, "new_line": line.line, "old_line": nil}
			note["resolved"] = false
			notes = append(notes, note)
		}
	}
	slices.SortFunc(notes, func(a, b object) int { return cmp.Compare(a["id"].(int), b["id"].(int)) })
	return c.page(notes)
}

func (gitLab) getBranch(c *call) (int, any) {
	tip := c.repository.tipOf(c.PathValue("branch"))
	if tip == "" {
		return http.StatusNotFound, object{"message": "404 Branch Not Found"}
	}
	return http.StatusOK, object{"name": c.PathValue("branch"), "commit": object{"id": tip}}
}

func (gitLab) getCommit(c *call) (int, any) {
	commit := c.PathValue("commit")
	return http.StatusOK, object{"id": commit, "parent_ids": strings.Fields(c.repository.git("log", "-1", "--format=%P", commit))}
}

func (gitLab) status(j job) object {
	state := map[string]string{"success": "success", "failure": "failed", "pending": "running"}[j.State]
	return object{"id": j.id, "name": j.Name, "status": state, "allow_failure": false}
}

// listStatuses gives every try, as GitLab does for a commit that has had several pipelines.
func (g gitLab) listStatuses(c *call) (int, any) {
	statuses := each(c.repository.jobsOf(c.PathValue("commit")), g.status)
	return c.page(append(statuses, object{"id": 0, "name": "may fail", "status": "failed", "allow_failure": true}))
}

func (gitLab) getTrace(c *call) (int, any) {
	j, found := c.ownJob()
	if !found {
		return http.StatusNotFound, object{"message": "404 Not found"}
	}
	const start, ending = "section_start:1560896352:step_script\r\x1b[0K", "\n\x1b[31;1mERROR: Job failed: exit code 1"
	return http.StatusOK, decorated(start+j.Log+ending, "%s\x1b[0;m\n")
}

func (g gitLab) retry(c *call) (int, any) {
	j, found := c.ownJob()
	if !found {
		return http.StatusNotFound, object{"message": "404 Not found"}
	}
	j, started := c.repository.retry(j)
	if !started {
		return http.StatusForbidden, object{"message": "403 Forbidden - Job is not retryable"}
	}
	return http.StatusCreated, g.status(j)
}
