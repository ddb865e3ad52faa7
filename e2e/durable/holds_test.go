package durable_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestWorkersShareAHoldAndGoOnWhenCreditIsAdded(t *testing.T) {
	m := newMachine(t)
	m.SetCredential("work", "anthropicApi", map[string]string{"apiKey": "sk-test-the-same-key", "url": "http://127.0.0.1:9"})
	empty := m.Write("empty", "")
	m.Fake("claude", `echo >> turns
		[ -e empty ] && echo '{"type":"result","is_error":true,"result":"Credit balance is too low"}' && exit 1
		echo '{"type":"result","subtype":"success","result":"Done."}'`)
	m.Write("flows/held.json", chain(
		newNode("In", "webhook", object{"httpMethod": "POST", "path": "held"}),
		newNode("Agent", "claudeCode", object{"prompt": "x"}, "credentials", object{"anthropicApi": "work"}),
	))
	first := m.StartServer("--name", "first", "--workflows", "flows")
	second := m.StartServer("--name", "second", "--workflows", "flows")

	var ids []string
	for _, server := range []*testenv.Server{first, second, second} {
		id := server.Send(http.MethodPost, "/webhook/held", "{}").Want(http.StatusOK).Execution()
		m.equal(server.AwaitStatus(id, "waiting")["waitingFor"], "account")
		ids = append(ids, id)
	}
	m.equal(strings.Count(m.Read("turns"), "\n"), 1)

	if err := os.Remove(empty); err != nil {
		t.Fatal(err)
	}
	must(m.open().DB().Exec(`UPDATE holds SET next_probe_at = 1`)) // in place of waiting for the next probe
	for _, id := range ids {
		first.AwaitStatus(id, "success")
	}
	m.equal(strings.Count(m.Read("turns"), "\n"), 4)
}
