package durable_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestServersShareWorkflowsAndTokensAndFireEachTickOnce(t *testing.T) {
	m := newMachine(t)
	first, second := m.StartServer("--name", "first"), m.StartServer("--name", "second")
	author := []string{"Authorization", "Bearer " + strings.TrimSpace(m.Nightherd("tokens", "create", "ada", "--role", "author").WantCode(0).Stdout)}
	ticker := chain(newNode("Tick", "scheduleTrigger", object{"rule": object{"interval": []object{{"field": "seconds", "secondsInterval": 1}}}}))
	first.API(http.MethodPut, "/workflows/ticker?active=false", ticker, author...).Want(http.StatusOK)
	second.API(http.MethodPost, "/workflows", `{"id": "ticker", "nodes": [{"type": "noOp"}]}`, author...).Want(http.StatusConflict)
	second.API(http.MethodPost, "/workflows/ticker/activate", "", author...).Want(http.StatusOK)
	m.Run("type: noOp").WantCode(0) // which is not the author's

	var ticks []execution.Execution
	awaitMore := func(s *testenv.Server) {
		had := len(ticks)
		testenv.Await(t, "more ticks", func() bool {
			s.API(http.MethodGet, "/executions?limit=1000", "", author...).Want(http.StatusOK).Decode(&ticks)
			return len(ticks) >= had+4
		})
	}
	awaitMore(first)
	second.Kill()
	awaitMore(first)
	first.Kill()
	third := m.StartServer("--name", "first")
	awaitMore(third)
	third.API(http.MethodDelete, "/workflows/ticker", "", author...).Want(http.StatusNoContent)

	fired := map[string]int{}
	for _, e := range ticks {
		m.equal(e.Workflow, "ada~ticker")
		fired[fmt.Sprint(third.AwaitStatus(e.ID, "success")["items"])]++
	}
	m.equal(len(fired), len(ticks))
	third.API(http.MethodDelete, "/tokens/ada", "").Want(http.StatusNoContent)
	third.API(http.MethodGet, "/workflows", "", author...).Want(http.StatusUnauthorized)
}
