package cloudcli

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// sample returns values for the parameters that are required.
func sample(params []node.Param) *value.Object {
	o := &value.Object{}
	for _, p := range params {
		switch {
		case !p.Required:
		case p.Choices != nil:
			o.Set(p.Name, p.Choices[0])
		case p.Kind == node.List && p.Of.Fields != nil:
			o.Set(p.Name, []any{sample(p.Of.Fields)})
		case p.Kind == node.List:
			o.Set(p.Name, []any{"x"})
		default:
			candidates := []string{"12", "/srv/x", "2030-01-01T00:00:00Z"}
			firstValid := slices.IndexFunc(candidates, func(c string) bool { return p.Check == nil || p.Check(c) == nil })
			o.Set(p.Name, candidates[firstValid])
		}
	}
	return o
}

// jsonMembers returns an object as JSON, without its braces.
func jsonMembers(o *value.Object) string { return strings.TrimSuffix(value.JSON(o)[1:], "}") }

func TestWhatNeedsConfirming(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	var got []string
	for _, op := range Node().Operations {
		name := op.Resource + " " + op.Name
		result, reported := s.run(name, jsonMembers(sample(op.Params)))
		if !strings.Contains(result, "nothing was done") {
			continue
		}
		got = append(got, name)
		if s.contacts > 0 || !strings.Contains(reported, `it will fail unless this is "execute"`) {
			t.Errorf("%s made %d requests, and loading it said %s", name, s.contacts, reported)
		}
	}
	want := []string{
		"project delete", "conversation delete", "file delete", "provider deleteModel",
		"skill install", "skill replace", "skill delete",
		"mcpServer save", "mcpServer saveForAll", "mcpServer delete",
		"plugin install", "plugin update", "plugin enable", "plugin uninstall", "plugin call",
		"git generateCommitMessage", "git revertLocalCommit", "git deleteBranch", "git discard", "git deleteUntracked",
		"worktree remove",
		"taskMaster init", "taskMaster addTask", "taskMaster setTaskStatus", "taskMaster updateTask", "taskMaster parsePrd",
		"browserUse installRuntime", "browserUse deleteSession",
		"browser navigate", "browser click", "browser type", "browser fillForm", "browser pressKey", "browser selectOption",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	const send = `"projectPath": "/p", "message": "m", `
	const later = `"sessionId": "s", "message": "m", "scheduledFor": "2030-01-01T00:00:00Z", `
	for _, c := range []struct{ operation, parameters string }{
		{"project delete", `"projectId": "p", "confirm": "doNotExecute"`},
		{"project delete", `"projectId": "p", "confirm": "={{ $json.yes.length }}"`},
		{"conversation send", send + `"permissionMode": "bypassPermissions"`},
		{"conversation send", send + `"body": {"permissionMode": "bypassPermissions"}`},
		{"conversation send", send + `"body": "{\"toolsSettings\": {\"skipPermissions\": 1}}"`},
		{"scheduledMessage create", later + `"body": {"options": {"toolsSettings": {"skipPermissions": true}}}`},
		{"scheduledMessage create", later + `"body": {"options": {"permissionMode": "bypassPermissions"}}`},
		{"mcpServer save", `"name": "n", "transport": "http", "body": {"command": "sh"}`},
		{"worktree merge", `"projectId": "p", "worktreePath": "/w", "removeAfterMerge": "true"`},
		{"browser tabs", `"sessionId": "s", "action": "new", "body": {"url": "http://x"}`},
	} {
		s.refuses("parameters.confirm", c.operation, c.parameters)
	}
	s.run("project delete", `"projectId": "p", "confirm": "{{ $json.yes }}"`)
	if len(s.requests) != 1 {
		t.Errorf("confirmed by an expression, it sent %q", s.requests)
	}
}

func TestWhatIsSent(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	for _, c := range []struct{ operation, parameters, want string }{
		{"project restore", `"projectId": " a b?#%\n"`, `POST /api/projects/a%20b%3F%23%25/restore {}`},
		{
			"project archive",
			`"projectId": "p", "query": {"force": true, "x": [1, "a&b"]}`,
			`DELETE /api/projects/p?force=false&x=1&x=a%26b`,
		},
		{"project create", `"path": "/p", "displayName": "", "stream": true`, `POST /api/projects/create-project {"path":"/p"}`},
		{
			"project create",
			`"path": "/p", "body": {"path": "/q", "customName": "c", "new": {"a": null}, "none": null}`,
			`POST /api/projects/create-project {"path":"/p","customName":"c","new":{"a":null}}`,
		},
		{
			"file create",
			`"projectId": "p", "name": "n", "body": {"type": "directory", "path": ""}`,
			`POST /api/file-tree/projects/p/files/create {"type":"directory","name":"n"}`,
		},
		{
			"file create",
			`"projectId": "p", "name": "n", "type": "file", "body": {"type": "directory"}`,
			`POST /api/file-tree/projects/p/files/create {"type":"file","name":"n"}`,
		},
		{"file delete", `"projectId": "p", "path": "a", "confirm": "execute"`, `DELETE /api/file-tree/projects/p/files {"path":"a"}`},
		{"file write", `"projectId": "p", "path": "a", "content": ""`, `PUT /api/file-tree/projects/p/file {"filePath":"a","content":""}`},
		{
			"git deleteBranch",
			`"projectId": 7, "branch": 1.10, "force": "false", "confirm": "execute"`,
			`POST /api/git/delete-branch {"project":"7","branch":"1.10","force":false}`,
		},
		{
			"agent run",
			`"githubUrl": "u", "message": "commit", "cleanup": false, "createPullRequest": true, "body": {"stream": false}`,
			`POST /api/agent {"stream":true,"message":"commit","githubUrl":"u",` +
				`"provider":"claude","cleanup":false,"createPR":true,"createBranch":true}`,
		},
		{
			"scheduledMessage create",
			`"sessionId": "s\r\n", "message": "m", "scheduledFor": "2030-01-01T00:00:00Z", "body": {"options": {"cwd": "", "x": 1}}`,
			`POST /api/scheduled-messages {"options":{"x":1},"sessionId":"s","content":"m","scheduledFor":"2030-01-01T00:00:00Z"}`,
		},
		{"mcpServer list", ``, `GET /api/providers/claude/mcp/servers?scope=user`},
	} {
		if result, _ := s.run(c.operation, c.parameters); len(s.requests) != 1 || s.requests[0] != c.want {
			t.Errorf("%s with %s\n sent %q (%s)\n want %q", c.operation, c.parameters, s.requests, result, c.want)
		}
	}
}

func TestWhatIsRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	const confirmed = `"confirm": "execute", `
	for _, c := range []struct{ want, operation, parameters string }{
		{"cannot be part of a URL's path", "project archive", `"projectId": ".."`},
		{"cannot be part of a URL's path", "plugin call", confirmed + `"name": "p", "path": "a/../../../auth/register"`},
		{"parameters.projectId: the expression gave no value", "project archive", `"projectId": "{{ $json.missing }}"`},
		{
			"parameters.content: the expression gave no value",
			"file write",
			`"projectId": "p", "path": "a", "content": "{{ $json.missing }}"`,
		},
		{"a new conversation needs it", "conversation send", `"message": "m"`},
		{"expected an absolute path on the server", "conversation send", `"message": "m", "projectPath": "~/app"`},
		{"parameters.body.projectPath: expected an absolute path", "agent run", `"message": "m", "body": {"projectPath": "."}`},
		{"a job needs it, or githubUrl", "agent run", `"message": "m"`},
		{"sends no body", "project list", `"body": {"a": 1}`},
		{"for an option or a path", "git checkout", `"projectId": "p", "branch": "."`},
		{"for an option or a path", "git createBranch", `"projectId": "p", "branch": "--orphan"`},
		{"parameters.files: it is empty", "git commit", `"projectId": "p", "message": "m", "files": []`},
		{"the scope project needs it", "mcpServer delete", confirmed + `"name": "n", "scope": "project"`},
		{
			"would have a model rewrite the task",
			"taskMaster setTaskStatus",
			confirmed + `"projectId": "p", "taskId": 1, "status": "done", "body": {"title": ""}`,
		},
		{"the server would use its own", "scheduledMessage create", `"sessionId": "s", "message": "m", "scheduledFor": "2030-01-01 09:00"`},
		{"parameters.includeSensitive: unknown parameter", "project list", `"includeSensitive": true`},
	} {
		s.refuses(c.want, c.operation, c.parameters)
	}
}

func TestUploadLimitsAreCheckedBeforeSending(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	have := func(count int, size int64, mimeType string) {
		s.files = nil
		for i := range count {
			s.files = append(s.files, value.File{Field: fmt.Sprint("f", i), Size: size, MIMEType: mimeType})
		}
	}
	for _, c := range []struct {
		operation, parameters string
		files, mib            int
	}{
		{"conversation send", `"projectPath": "/p", "message": "m", `, 10, 10},
		{"attachment upload", "", 10, 10},
		{"attachment uploadImages", "", 5, 5},
		{"file upload", `"projectId": "p", `, 20, 200},
	} {
		have(c.files+1, 1, "image/png")
		s.refuses(fmt.Sprintf("the server takes %d at a time", c.files), c.operation, c.parameters+`"binaryProperties": "*"`)
		have(1, int64(c.mib)<<20+1, "image/png")
		s.refuses(fmt.Sprintf("the server takes %d MiB", c.mib), c.operation, c.parameters+`"binaryProperties": "f0"`)
		s.refuses(`no binary field "f1"`, c.operation, c.parameters+`"binaryProperties": "f1"`)
	}
	have(2, 1, "text/plain")
	s.refuses("the server takes only image/jpeg", "attachment uploadImages", `"binaryProperties": "f0, f1"`)
	for paths, want := range map[string]string{
		`["a"]`:              "there are 1 for 2 files",
		`["a", "b/../../c"]`: "not a path below",
		`["a", "./a"]`:       "two files would both be",
	} {
		s.refuses(want, "file upload", `"projectId": "p", "binaryProperties": "*", "relativePaths": `+paths)
	}
}

func TestSkillEntriesAreChecked(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	refuses := func(want, entries string) {
		t.Helper()
		for _, operation := range []string{"skill install", "skill replace"} {
			s.refuses(want, operation, `"confirm": "execute", "entries": [`+entries+"]")
		}
	}
	refuses("entries[0].directoryName: it is required", `{"content": "c"}`)
	refuses("an earlier entry has that name", `{"directoryName": "ﬁx", "content": "c"}, {"directoryName": "FIX", "content": "c"}`)
	for _, name := range []string{"My Skill", "a/b", `a\b`, "..", ".a", "a-", "a--b", "a:b", "a\u00a0b"} {
		refuses("the server would change this name", fmt.Sprintf(`{"directoryName": %s, "content": "c"}`, value.JSON(name)))
	}
	withFiles := func(files string) string { return `{"directoryName": "d", "content": "c", "files": [` + files + "]}" }
	emptyFile := func(path string) string { return value.JSON(value.NewObject("relativePath", path, "content", "")) }
	for want, paths := range map[string][]string{
		"expected a relative path":        {"/etc/x", `\x`, `C:\x`},
		"must not lead out":               {"../x", `a\..\..\x`, " ../x"},
		"every part of it must be a name": {"a//b", "a/", "./a"},
		"it is required":                  {"", " "},
		"SKILL.md is the entry's content": {"SKILL.md", "skill.MD", "Skill.md/x"},
		"clashes with an earlier file":    {"Dir/Taken", "dir", "dir/taken/x"},
	} {
		for _, path := range paths {
			refuses(want, withFiles(emptyFile("dir/taken")+", "+emptyFile(path)))
		}
	}
	refuses("it is not base64", withFiles(`{"relativePath": "a", "content": "a b!", "encoding": "base64"}`))
}

func TestOnlyWhatReadsIsRetried(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	s.answer = answers(http.StatusInternalServerError, `{"error": "busy"}`)
	for operation, want := range map[string]int{"git getStatus": 3, "git push": 1, "project archive": 1} {
		s.run(operation, `"projectId": "p"`, `"retryOnFail": true, "maxTries": 3, "waitBetweenTries": 1`)
		if len(s.requests) != want {
			t.Errorf("%s was sent %d times, want %d", operation, len(s.requests), want)
		}
	}
}

func TestPagesThatShiftOrNeverEnd(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	pages := func(start func(offset int) int, more func(offset int) bool) {
		s.answer = func(w http.ResponseWriter, r *http.Request) {
			offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
			var rows []any
			for i := range pageSize {
				rows = append(rows, value.NewObject("sessionId", fmt.Sprint(start(offset)+i)))
			}
			answers(http.StatusOK, value.JSON(value.NewObject("conversations", rows, "hasMore", more(offset))))(w, r)
		}
	}
	pages(func(offset int) int { return max(0, offset-1) }, func(offset int) bool { return offset == 0 })
	if got, _ := s.run("conversation list", `"returnAll": true`); strings.Count(got, "sessionId") != 2*pageSize-1 {
		t.Errorf("an entry on two pages gave %d items", strings.Count(got, "sessionId"))
	}
	pages(func(int) int { return 0 }, func(int) bool { return true })
	if got, _ := s.run("conversation list", `"returnAll": true`); !strings.Contains(got, "gives no new ones") {
		t.Errorf("a server that ignores the offset gave %.200s", got)
	}
}

func TestAReplyOfAnotherFormIsNoEmptyList(t *testing.T) {
	t.Parallel()
	if got, _ := newStub(t).run("plugin list", ""); !strings.Contains(got, "the reply is not in the form") {
		t.Error(got)
	}
}

func TestATextTooLargeToReadCanBeDownloaded(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	s.answer = answers(http.StatusOK, strings.Repeat(" ", 65<<20))
	for operation, want := range map[string]string{"file read": "limit of 64 MiB; use download", "file download": `"bytes":68157440`} {
		if got, _ := s.run(operation, `"projectId": "p", "path": "a"`); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", operation, got)
		}
	}
}

func TestPropertyParametersStayInTheirPlace(t *testing.T) {
	t.Parallel()
	s, r := newStub(t), rand.New(rand.NewPCG(3, 3))
	withoutExpressions := func(text string) string { return strings.ReplaceAll(text, "{{", "") }
	for range 200 {
		id := withoutExpressions("i" + strings.ReplaceAll(random.Text(r), `\`, "") + "d")
		path := withoutExpressions("p" + random.Text(r))
		s.run("file read", jsonMembers(value.NewObject("projectId", id, "path", path)))
		sent, _ := url.Parse(strings.TrimPrefix(s.requests[0], "GET "))
		got := []string{sent.Path, fmt.Sprint(len(sent.Query())), sent.Query().Get("filePath")}
		if want := []string{"/api/file-tree/projects/" + id + "/file", "1", path}; !slices.Equal(got, want) {
			t.Fatalf("sent %q, want %q", got, want)
		}
	}
}

func TestPropertyQuotedWordsComeBack(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		var line, want []string
		for range r.IntN(5) {
			word, quote := random.Text(r), []string{`"`, "'"}[r.IntN(2)]
			word = strings.ReplaceAll(word, quote, "")
			line = append(line, quote+word+quote)
			want = append(want, word)
		}
		if got := splitWords(strings.Join(line, " ")); !slices.Equal(got, want) {
			t.Fatalf("%q gave %q", line, got)
		}
	}
	if got, want := splitWords(` don't "say it's" 'so  much`), []string{"don't", "say it's", "'so", "much"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
