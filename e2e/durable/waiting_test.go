package durable_test

import (
	"os/user"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// gate is a workflow whose result says which way the approval went.
func (m *machine) gate(parameters object, members ...any) string {
	side := func(name string) object {
		return code(name, `return [{json: {side: "`+name+`", ...$json.approval, at: undefined}}]`)
	}
	return wired([]object{m.act("before", ""), newNode("Ask", "approval", parameters, members...), side("yes"), side("no")}, "before:0 Ask", "Ask:0 yes", "Ask:1 no")
}

func TestAnApprovalWaitsWithNoProcess(t *testing.T) {
	for command, side := range map[string]string{"approve": "yes", "reject": "no"} {
		t.Run(command, func(t *testing.T) {
			m := newMachine(t)
			var full struct{ ID, Status string }
			m.Run(m.gate(object{"message": "=Ship {{ $json.stdout }}?", "details": "a diff"}), "--output", "full").WantCode(3, "nightherd approve ").Decode(&full)
			m.equal(full, object{"ID": m.latest(execution.Waiting), "Status": "waiting"})
			m.Nightherd("resume", full.ID).WantCode(3)

			var open []execution.Approval
			m.Nightherd("approvals", "--json").WantCode(0).Decode(&open)
			m.equal([]any{len(open), open[0].Message, open[0].Details, open[0].Node}, []any{1, "Ship before?", "a diff", "Ask"})
			got := m.Nightherd(command, open[0].ID, "--comment", "it's \x1b fine").Item()
			m.equal(got, object{"side": side, "approved": side == "yes", "comment": "it's \x1b fine", "by": must(user.Current()).Username, "timedOut": false})
			m.Nightherd("approve", full.ID).WantCode(1, "no longer open")
			m.equal(m.effects(), object{"before": 1})
		})
	}
}

func TestOfTwoDecisionsTheFirstCounts(t *testing.T) {
	m := newMachine(t)
	m.Run(m.gate(nil)).WantCode(3)
	id := m.latest(execution.Waiting)
	approving, rejecting := m.later("approve", id, "--no-resume"), m.later("reject", id, "--no-resume")
	approved, rejected := approving().Code == 0, rejecting().Code == 0
	m.equal(approved, !rejected)
	m.equal(m.Nightherd("resume", id).Item()["approved"], approved)
}

func TestAnApprovalTimesOutAsARejection(t *testing.T) {
	m := newMachine(t)
	got := m.Run(m.gate(object{"timeoutSeconds": "0.5"}), "--wait").Item()
	m.equal([]any{got["side"], got["timedOut"]}, []any{"no", true})

	m.Run(m.gate(object{"timeoutSeconds": 3600})).WantCode(3)
	must(m.open().DB().Exec(`UPDATE approvals SET deadline = 1`))
	m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(1, "timed out")
	m.equal(m.Nightherd("resume", m.latest(execution.Waiting)).Item()["side"], "no")
}

func TestAnErrorApprovesNothing(t *testing.T) {
	m := newMachine(t)
	m.equal(m.Run(m.gate(object{"timeoutSeconds": "={{ 'soon' }}"}, "onError", "continueRegularOutput")).Item()["side"], "no")
	m.Run(m.gate(nil, "onError", "continueRegularOutput", "retryOnFail", true)).WantCode(3)
}

func TestAWaitingRunGoesOnWhenSomeoneElseDecides(t *testing.T) {
	m := newMachine(t)
	run := m.later("run", m.Workflow(m.gate(nil)), "--wait")
	testenv.Await(t, "the question", func() bool { list := m.list(); return len(list) > 0 && list[0].Status == execution.Waiting })
	m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(0)
	m.equal(run().Item()["side"], "yes")
}

func TestASubworkflowAsksOnEachPass(t *testing.T) {
	m := newMachine(t)
	m.Write("sub.json", chain(called, m.act("work", "work{{ $json.n }}"), newNode("Ask", "approval", nil)))
	sub := newNode("Sub", "executeWorkflow", object{"source": "localFile", "workflowPath": "sub.json", "mode": "each"}, "onError", "continueRegularOutput")
	m.Nightherd("run", m.Write("flow.json", chain(sub)), "--input", `[{"n": 0}, {"n": 1}]`).WantCode(3)
	m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(3)
	m.equal(len(m.Nightherd("approve", m.latest(execution.Waiting)).Items()), 2)
	m.equal(m.effects(), object{"work0": 1, "work1": 1})
}

func TestALongWaitKeepsItsTime(t *testing.T) {
	m := newMachine(t)
	m.Run(chain(newNode("Wait", "wait", object{"amount": 2, "unit": "days"}), m.act("after", ""))).WantCode(3, "waiting until")
	first := m.list()[0]
	m.Nightherd("resume", first.ID, "--if-due").WantCode(0)
	m.Nightherd("resume", first.ID).WantCode(3)
	m.equal(m.list()[0].Wake, first.Wake)
	m.equal(int(first.Wake.Sub(first.Created).Hours()), 48)

	m.Nightherd("cancel", first.ID).WantCode(0)
	m.latest(execution.Cancelled)
	m.equal(m.effects(), object{})
}

func TestRetentionSparesWhatHasNotEnded(t *testing.T) {
	m := newMachine(t)
	m.Write("big.bin", strings.Repeat("x", 400<<10))
	read := newNode("Read", "readWriteFile", object{"fileSelector": "big.bin"})
	m.Run(chain(read, newNode("Ask", "approval", nil))).WantCode(3)
	for range 4 {
		m.Run(chain(read)).WantCode(0)
	}
	all := m.list()
	prune := func(config string, want ...int) {
		t.Helper()
		m.Write(m.State+"/config.yaml", config)
		m.Nightherd("executions", "prune").WantCode(0)
		var kept []execution.Execution
		for _, i := range want {
			kept = append(kept, all[i])
		}
		m.equal(m.list(), kept)
		m.equal(m.Exists(m.State+"/executions/"+all[3].ID), len(want) == len(all))
	}
	prune("", 0, 1, 2, 3, 4)
	if onPostgres { // The database has a copy of each file.
		prune("retention: {maxMB: 2.7}", 0, 1, 4)
	} else {
		prune("retention: {maxMB: 1.9}", 0, 1, 4)
	}
	prune("retention: {days: 0}", 4)

	var pages int
	m.equal(m.open().DB().QueryRow(`SELECT COUNT(*) FROM journal WHERE execution <> $1`, all[4].ID).Scan(&pages), nil)
	m.equal(pages, 0)
	m.Nightherd("approve", all[4].ID).WantCode(0)
}
