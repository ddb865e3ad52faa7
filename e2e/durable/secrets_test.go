package durable_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const (
	storedToken = "tok-8Hq2Lm9Xv4"
	// reverse makes a text readable in the output, where the text itself would be masked.
	reverse = `const reverse = (text) => [...text].reverse().join("");`
)

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func (m *machine) storeToken() {
	m.SetCredential("api", "httpBearerAuth", map[string]string{"token": storedToken})
}

// wantNowhereInDatabase looks at every column of every table that an execution writes to.
func (m *machine) wantNowhereInDatabase(text string) {
	m.t.Helper()
	db := m.open().DB()
	for _, table := range []string{"executions", "journal", "approvals", "states", "definitions", "files", "workflows"} {
		rows := must(db.Query("SELECT * FROM " + table))
		for rows.Next() {
			columns := make([]any, len(must(rows.Columns())))
			for i := range columns {
				columns[i] = &columns[i]
			}
			m.equal(rows.Scan(columns...), nil)
			for _, column := range columns {
				if strings.Contains(fmt.Sprintf("%s", column), text) {
					m.t.Errorf("the table %s holds the secret: %.200s", table, column)
				}
			}
		}
		m.equal(errors.Join(rows.Err(), rows.Close()), nil)
	}
}

func TestAResumedExecutionSeesItsSecretsAndNobodyElseDoes(t *testing.T) {
	m := newMachine(t)
	m.storeToken()
	m.Write("sub.json", chain(called, code("Inner", `return {fromSub: $json.token}`)))
	workflow := chain(
		newNode("Start", "manualTrigger", nil),
		code("Keep", `$getWorkflowStaticData("global").kept = $json.token;
			$execution.customData.set("kept", $json.token);
			return {json: {...$json, [$json.token]: 1}, binary: {data: await this.helpers.prepareBinaryData(Buffer.from($json.token))}}`),
		newNode("Sub", "executeWorkflow", object{"source": "localFile", "workflowPath": "sub.json"}),
		newNode("Echo", "executeCommand", object{"command": "=echo {{ $json.fromSub }}"}),
		newNode("Ask", "approval", object{"message": "=Use {{ $json.stdout }}?"}),
		code("Read", reverse+`
			const kept = $("Keep").first();
			const seen = [
				$("Start").first().json.token, Object.keys(kept.json)[1], $json.stdout, $json.approval.comment,
				$getWorkflowStaticData("global").kept, $execution.customData.get("kept"),
				Buffer.from(kept.binary.data.data, "base64").toString(),
			];
			return {seen: seen.map(reverse), plain: $json.stdout}`),
	)
	shown := m.Run(workflow, "--input", testenv.JSON(object{"token": storedToken})).WantCode(3).Stderr
	id := m.latest(execution.Waiting)
	shown += m.Nightherd("approvals", "--json").Stdout
	shown += m.Nightherd("approve", id, "--comment", storedToken, "--no-resume").WantCode(0).Stderr

	if onPostgres { // as on another machine, its files then come from the database
		m.equal(os.RemoveAll(m.State+"/executions"), nil)
	}
	// The execution still knows the secret after the credential has gone.
	m.Nightherd("credentials", "delete", "api").WantCode(0)
	m.equal(m.Nightherd("resume", id).Item(), object{"seen": slices.Repeat([]string{reversed(storedToken)}, 7), "plain": "[redacted]"})

	shown += m.Nightherd("executions", "show", id, "--json").WantCode(0).Stdout + m.Nightherd("logs", id).WantCode(0).Stdout
	m.contains(shown, "Use [redacted]?", `"comment": "[redacted]"`)
	m.equal(strings.Contains(shown, storedToken), false)
	m.wantNowhereInDatabase(storedToken)
}

func TestAFinishedItemComesBackExactlyAfterACrash(t *testing.T) {
	m := newMachine(t)
	m.storeToken()
	line := "=curl -sSf " + m.url + "/item{{ $json.n }} >/dev/null; echo {{ $json.token }}"
	workflow := chain(
		newNode("Each", "executeCommand", object{"command": line, "executeOnce": false}),
		code("Read", reverse+`return {seen: $input.all().map((item) => reverse(item.json.stdout))}`),
	)
	input := testenv.JSON([]object{{"n": 0, "token": storedToken}, {"n": 1, "token": storedToken}})
	m.killAt("item1", "run", m.Workflow(workflow), "--input", input)
	got := m.Nightherd("resume", m.latest(execution.Interrupted)).Item()
	m.equal(got["seen"], slices.Repeat([]string{reversed(storedToken)}, 2))
	m.equal(m.count("item0"), 1)
	m.wantNowhereInDatabase(storedToken)
}

// withAnotherKey returns a machine that uses the same database, and has a key of its own.
func (m *machine) withAnotherKey() *testenv.Host {
	other := testenv.NewHost(m.t)
	other.Env = append(other.Env, "NIGHTHERD_DATABASE="+m.database, "TOKEN="+storedToken)
	other.Write(other.State+"/config.yaml", "env: {secret: [TOKEN]}")
	return other
}

func setCredential(h *testenv.Host, name string) *testenv.Outcome {
	cmd := h.Command("credentials", "set", name, "--type", "httpBearerAuth")
	cmd.Stdin = strings.NewReader(`{"token": "another-token-1"}`)
	return h.Finish(cmd)
}

func TestACredentialIsRefusedUnderAnotherKeyThanTheStoredOnes(t *testing.T) {
	m := newMachine(t)
	m.storeToken()
	other := m.withAnotherKey()
	for _, name := range []string{"api", "second"} {
		setCredential(other, name).WantCode(1, "another encryption key", "NIGHTHERD_KEY")
	}
	m.Run(chain(code("Works", "return {}"))).WantCode(0)

	// If the key is lost, deleting the credentials makes room for a new one.
	other.Nightherd("credentials", "delete", "api").WantCode(0)
	setCredential(other, "api").WantCode(0)
}

func TestNothingIsSealedUnderAKeyThatTheWorkersLack(t *testing.T) {
	m := newMachine(t)
	if !onPostgres {
		m.use(m.Project + "/../shared.db")
	}
	server := m.serve([]object{newNode("Ask", "approval", nil)})
	id := deliver(server, "{}")
	server.AwaitStatus(id, "waiting")

	other, refusal := m.withAnotherKey(), "another encryption key"
	setCredential(other, "first").WantCode(1, refusal)
	other.Nightherd("approve", id, "--comment", storedToken).WantCode(1, refusal)
	other.Run(chain(code("Keep", `$getWorkflowStaticData("global").kept = $env.TOKEN; return {}`))).WantCode(1, refusal)
	other.Run(chain(code("Quote", `return {token: "`+storedToken+`"}`))).WantCode(1, refusal)
	other.Nightherd("serve", "--listen", "127.0.0.1:0").WantCode(1, refusal)
	setCredential(m.Host, "first").WantCode(0)
}
