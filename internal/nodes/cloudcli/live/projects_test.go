//go:build cloudcli

package live

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func admin(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	return newUser(t, adminServer.get(t))
}

func TestAProjectsLife(t *testing.T) {
	u := admin(t)
	dir := u.folder() + "/new & odd"
	id := u.do("project create", "path", dir, "displayName", "Mine", "body", object{"customName": "Loses", "path": "/elsewhere"})["projectId"]
	listed := func(operation string) object { return find(u.list(operation), "projectId", id) }
	u.want(listed("project list"), "path", dir, "displayName", "Mine")
	u.fails("PROJECT_ALREADY_EXISTS", "project create", "path", dir)

	u.want(u.do("project rename", "projectId", id, "displayName", "Ours"), "displayName", "Ours")
	u.fails(`there is no project "nothing"`, "project rename", "projectId", "nothing", "displayName", "x")
	for _, starred := range []bool{true, true, false} {
		u.do("project favorite", "projectId", id, "favorite", starred)
		u.want(find(u.list("project list", "skipSync", true), "projectId", id), "isStarred", starred)
	}

	u.do("project archive", "projectId", id, "query", object{"force": true})
	u.equal([]bool{listed("project list") != nil, listed("project listArchived") != nil}, []bool{false, true})
	u.do("project restore", "projectId", id)
	u.confirmed("project delete", "projectId", id)
	u.equal([]bool{listed("project list") != nil, listed("project listArchived") != nil, u.Exists(dir)}, []bool{false, false, true})
	u.fails("HTTP 404", "project delete", "projectId", id, "confirm", "execute")
}

func TestAProjectCanBeCloned(t *testing.T) {
	u := admin(t)
	url, _ := u.repository("cloned", map[string]string{"a.txt": "a"})
	parent := u.folder()
	u.want(u.do("project clone", "githubUrl", url, "parentPath", parent), "path", parent+"/cloned")
	u.equal(u.Read(parent+"/cloned/a.txt"), "a")

	out := u.fails("clone: ", "project clone", "githubUrl", url+"-private", "parentPath", parent, "githubToken", "token-of-no-known-shape")
	u.lacks(out.Stdout+out.Stderr, "no-known-shape")
}

func TestReturnAllFetchesEveryPage(t *testing.T) {
	u := admin(t)
	const count = 230
	id, dir := u.project()
	created := u.flow(
		object{"type": "code", "parameters": object{"jsCode": fmt.Sprintf("return Array.from({length: %d}, () => ({}))", count)}},
		step("conversation create", "projectPath", dir),
	)
	want := slices.Sorted(slices.Values(column(created, "sessionId")))

	all := column(u.list("project listSessions", "projectId", id, "returnAll", true, "limit", 1), "id")
	u.equal(slices.Sorted(slices.Values(all)), want)
	u.equal(column(u.list("project listSessions", "projectId", id, "limit", 120, "offset", 5), "id"), all[5:125])
	u.equal(len(u.list("project listSessions", "projectId", id)), 50)

	recent := slices.DeleteFunc(u.list("conversation list", "returnAll", true), func(row object) bool { return row["projectId"] != id })
	u.equal(slices.Sorted(slices.Values(column(recent, "sessionId"))), want)
}

func TestProjectFiles(t *testing.T) {
	u := admin(t)
	id, dir := u.project()
	u.do("file create", "projectId", id, "name", "docs", "type", "directory")
	u.do("file create", "projectId", id, "parentPath", "docs", "name", "a & b.txt")
	for _, content := range []string{"héllo\r\n", "\n", ""} {
		u.do("file write", "projectId", id, "path", "docs/a & b.txt", "content", content)
		u.equal(u.Read(dir+"/docs/a & b.txt"), content)
		u.want(u.do("file read", "projectId", id, "path", "docs/a & b.txt"), "content", content)
	}
	u.do("file rename", "projectId", id, "path", "docs/a & b.txt", "newName", "c.txt")
	u.want(u.do("file list", "projectId", id), "name", "docs", "children[0].name", "c.txt")
	u.fails("HTTP 403", "file read", "projectId", id, "path", "../.gitconfig")
	u.confirmed("file delete", "projectId", id, "path", "docs")
	u.equal(u.Exists(dir+"/docs"), false)

	u.do("file createFolder", "path", dir+"/sub")
	u.want(u.do("file browseFolders", "path", dir), "path", dir+"/sub")

	u.Write(dir+"/.env", "PORT=1\nDB_PASSWORD=hunter22\n")
	out := u.Run(workflow(step("file read", "projectId", id, "path", ".env"))).WantCode(0, "do not write this content back")
	u.want(out.Item(), "content", "PORT=1\nDB_PASSWORD=[redacted]\n")
}

func TestFilesGoUpAndComeDownUnchanged(t *testing.T) {
	u := admin(t)
	id, dir := u.project()
	// On any other route this reply would mean a failure, but here it is the file's content.
	files := map[string]string{"error.json": `{"error": "just data"}`, "page.html": "<html></html>", "empty": "", "pixel.png": png}
	for name, content := range files {
		u.Write("out/"+name, content)
	}
	u.equal(len(u.flow(read("out/*"), gather(), step("file upload", "projectId", id, "binaryProperties", "*", "targetPath", "in"))), len(files))
	for name, content := range files {
		got := u.flow(step("file download", "projectId", id, "path", "in/"+name, "binaryProperty", "doc"), write("back", "doc"))[0]
		u.want(got, "bytes", len(content))
		u.equal([]string{u.Read(dir + "/in/" + name), u.Read("back")}, []string{content, content})
	}
	u.flow(read("out/pixel.png"), step("file upload", "projectId", id, "relativePaths", []string{"deep/er/é.png"}))
	u.equal(u.Read(dir+"/deep/er/é.png"), png)
	u.fails("HTTP 404", "file download", "projectId", id, "path", "missing")
	u.Run(workflow(read("out/pixel.png"), step("file upload", "projectId", id, "targetPath", "../outside"))).WantCode(1)
}

func TestUploadsOfExactlyTheLimitPass(t *testing.T) {
	u := admin(t)
	must(t, os.Truncate(u.Write("ten.bin", ""), 10<<20))
	must(t, os.Truncate(u.Write("five.png", png), 5<<20))
	u.want(u.flow(read("ten.bin"), step("attachment upload"))[0], "size", 10<<20)
	u.want(u.flow(read("five.png"), step("attachment uploadImages"), step("attachment download", "path", "={{ $json.path }}"))[0], "bytes", 5<<20, "mimeType", "image/png")
}

func TestTheLargestFileIsStreamed(t *testing.T) {
	u := admin(t)
	id, _ := u.project()
	big, err := os.Create(u.Project + "/big.bin")
	must(t, err)
	_, err = io.CopyN(big, rand.NewChaCha8([32]byte{}), 200<<20)
	must(t, err)
	must(t, big.Close())

	peak := func(nodes ...object) float64 {
		var measure object
		must(t, json.Unmarshal([]byte(testenv.PeakMemoryStep), &measure))
		return u.flow(append(nodes, measure)...)[0]["stdout"].(float64) / 1024
	}
	up := peak(read("big.bin"), step("file upload", "projectId", id))
	down := peak(step("file download", "projectId", id, "path", "big.bin"), write("back.bin", "data"))
	t.Logf("resident at most: %.0f MiB to upload 200 MiB, and %.0f MiB to download it", up, down)
	if max(up, down) > 95 {
		t.Error("that is more than 100 MB")
	}
	digest := func(name string) []byte {
		f, err := os.Open(u.Project + "/" + name)
		must(t, err)
		defer f.Close()
		hash := sha256.New()
		_, err = io.Copy(hash, f)
		must(t, err)
		return hash.Sum(nil)
	}
	u.equal(bytes.Equal(digest("big.bin"), digest("back.bin")), true)
}

func TestGit(t *testing.T) {
	u := admin(t)
	id, dir := u.project()
	git := func(operation string, parameters ...any) object {
		t.Helper()
		return u.do("git "+operation, append(parameters, "projectId", id)...)
	}
	u.Write(dir+"/src/a.txt", "one\n")
	git("init")
	git("createInitialCommit")
	u.Write(dir+"/src/a.txt", "two\n")
	u.Write(dir+"/b.txt", "new\n")
	u.want(git("getStatus"), "branch", "main", "modified", `["src/a.txt"]`, "untracked", `["b.txt"]`)
	u.contains(at(git("getDiff", "file", "src/a.txt"), "diff"), "+two")
	u.want(git("getFileVersions", "file", "src/a.txt"), "oldContent", "one\n", "currentContent", "two\n")

	// The server would run `git checkout src`, and the change would be gone.
	u.fails(`there is no branch "src"`, "git checkout", "projectId", id, "branch", "src")
	git("stage", "files", []string{"src/a.txt"})
	u.fails("unstage it first", "git discard", "projectId", id, "file", "src/a.txt", "confirm", "execute")
	git("unstage", "files", []string{"src/a.txt"})
	u.confirmed("git discard", "projectId", id, "file", "src/a.txt")
	u.equal(u.Read(dir+"/src/a.txt"), "one\n")

	git("createBranch", "branch", "topic")
	u.Write(dir+"/b.txt", u.says("Add b"))
	u.confirmed("git generateCommitMessage", "projectId", id, "files", []string{"b.txt"})
	git("commit", "message", "Add `b` $(now)", "files", []string{"b.txt"})
	commit := find(u.list("git listCommits", "projectId", id), "message", "Add `b` $(now)")
	u.contains(at(git("getCommitDiff", "commit", commit["hash"]), "diff"), "b.txt")
	u.confirmed("git revertLocalCommit", "projectId", id)
	u.equal(u.git(dir, "status", "--short"), "A  b.txt")
	git("unstage", "files", []string{"b.txt"})
	u.confirmed("git deleteUntracked", "projectId", id, "file", "b.txt")
	git("checkout", "branch", "main")
	u.confirmed("git deleteBranch", "projectId", id, "branch", "topic", "force", "true")
	u.equal([]string{u.git(dir, "branch"), u.git(dir, "status", "--short")}, []string{"* main", ""})
}

func TestGitWithARemote(t *testing.T) {
	u := admin(t)
	url, origin := u.repository("shared", map[string]string{"a.txt": "a"})
	project := u.do("project clone", "githubUrl", url, "parentPath", u.folder())
	id, dir := project["projectId"], at(project, "path")
	u.git(origin, "commit", "--allow-empty", "-m", "Theirs")
	u.git(origin, "branch", "far")
	u.do("git fetch", "projectId", id)
	u.want(u.do("git getRemoteStatus", "projectId", id), "behind", 1)
	u.want(u.list("git listBranches", "projectId", id), "[0].name", "main", "[0].isLocal", true, "[1].name", "far", "[1].isLocal", false)
	u.do("git pull", "projectId", id)
	u.git(dir, "commit", "--allow-empty", "-m", "Ours")
	u.do("git push", "projectId", id)
	u.do("git createBranch", "projectId", id, "branch", "topic")
	u.do("git publish", "projectId", id, "branch", "topic")
	u.equal(strings.Fields(u.git(origin, "log", "--format=%s", "topic")), []string{"Ours", "Theirs", "Begin"})
	u.equal(u.git(origin, "rev-parse", "main"), u.git(dir, "rev-parse", "main"))
}

func TestWorktrees(t *testing.T) {
	u := admin(t)
	_, dir := u.repository("trees", map[string]string{"a.txt": "a"})
	id := u.do("project create", "path", dir)["projectId"]
	branch := func(name, content string) string {
		tree := at(u.do("worktree create", "projectId", id, "branch", name), "worktreePath")
		u.Write(tree+"/a.txt", content)
		u.git(tree, "commit", "-am", name)
		return tree
	}
	first, second := branch("first", "1"), branch("second", "2")
	u.want(find(u.list("worktree list", "projectId", id), "branch", "first"), "path", first, "ahead", 1)
	u.equal(column(u.list("git listBranches", "projectId", id), "name"), []string{"first", "main", "second"})
	u.want(u.do("worktree open", "projectId", id, "worktreePath", first), "path", first)

	u.confirmed("worktree merge", "projectId", id, "worktreePath", first, "body", object{"removeAfterMerge": true})
	u.equal([]any{u.Read(dir + "/a.txt"), u.Exists(first)}, []any{"1", false})
	u.contains(u.fails("WORKTREE_MERGE_CONFLICT", "worktree merge", "projectId", id, "worktreePath", second).Stderr, "a.txt")
	u.want(u.confirmed("worktree remove", "projectId", id, "worktreePath", second, "deleteBranch", true), "branchDeleted", true)
	u.equal(u.Exists(second), false)

	third := branch("third", "3")
	u.Write(dir+"/.git/refs/heads/third.lock", "")
	u.fails("its branch was not deleted", "worktree remove", "projectId", id, "worktreePath", third, "deleteBranch", true, "confirm", "execute")
}

// The routes that run npx get a stand-in, since TaskMaster needs a download and a
// model of its own.
func TestTaskMaster(t *testing.T) {
	u := admin(t)
	id, dir := u.project()
	u.want(u.do("taskMaster getInstallationStatus"), "installation.isInstalled", false)
	u.want(u.do("taskMaster getMcpStatus"), "hasMCPServer", false)
	u.equal(len(u.list("taskMaster listTasks", "projectId", id)), 0)

	u.Write(dir+"/idle", "")
	u.fails("has no .taskmaster folder", "taskMaster init", "projectId", id, "confirm", "execute")
	must(t, os.Remove(dir+"/idle"))
	u.confirmed("taskMaster init", "projectId", id)
	u.want(u.do("project getTaskMasterStatus", "projectId", id), "taskmaster.hasTaskmaster", true)

	u.do("taskMaster savePrd", "projectId", id, "fileName", "my plan.md", "content", "# Plan")
	u.want(u.do("taskMaster getPrd", "projectId", id, "fileName", "my plan.md"), "content", "# Plan")
	u.want(u.list("taskMaster listTemplates"), "[0].id", "web-app")
	u.do("taskMaster applyTemplate", "projectId", id, "templateId", "web-app")
	u.equal(slices.Sorted(slices.Values(column(u.list("taskMaster listPrds", "projectId", id), "name"))), []string{"my plan.md", "prd.txt"})

	u.confirmed("taskMaster parsePrd", "projectId", id, "numTasks", 3)
	u.confirmed("taskMaster addTask", "projectId", id, "prompt", "Feed the herd", "priority", "high")
	u.confirmed("taskMaster updateTask", "projectId", id, "taskId", 2, "details", "At dusk")
	for range 2 {
		u.confirmed("taskMaster setTaskStatus", "projectId", id, "taskId", 2, "status", "done")
	}
	tasks := u.list("taskMaster listTasks", "projectId", id)
	u.want(tasks, "[0].status", "pending", "[1].status", "done")
	u.contains(testenv.JSON(tasks), "--num-tasks 3", "Feed the herd", "--priority high", "At dusk")

	u.Write(dir+"/idle", "")
	u.fails("the tasks have not changed", "taskMaster addTask", "projectId", id, "prompt", "x", "confirm", "execute")
	u.fails("the tasks have not changed", "taskMaster setTaskStatus", "projectId", id, "taskId", 1, "status", "done", "confirm", "execute")
}
