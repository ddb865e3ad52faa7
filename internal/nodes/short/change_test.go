package short_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const upgrade = `
	inputs:
	  package: {type: string}
	  ask: {type: boolean, default: true}
	workspace: .
	steps:
	  - id: versions
	    run: go list -m -u {{ inputs.package }}
	  - repeat: 3
	    until: steps.check.passed
	    steps:
	      - agent: "Upgrade {{ inputs.package }}. {{ steps.versions.stdout }}"
	      - {id: check, verify: go test ./...}
	  - {approve: "Publish?", if: inputs.ask}
	  - publish: "Upgrade {{ inputs.package }}"`

func TestARepeatedAgentContinuesWithTheFeedback(t *testing.T) {
	t.Parallel()
	w := &world{solvedBy: 2, decisions: []string{""}}
	got := w.outcome(t, upgrade, `{"package": "p"}`)
	w.wantLog(t, "workspace .; baseline; go list -m -u p; agent; verify; agent; verify; ask Publish? SUMMARY DIFF; publish Upgrade p")
	first, second := w.agents[0], w.agents[1]
	wantEqual(t, first.String("prompt")+"|"+first.String("system_prompt"), "Upgrade p. go list -m -u p\n\nBRIEFING|RULES")
	wantEqual(t, first.String("session_id")+"|"+first.String("follow_up"), "|")
	wantEqual(t, second.String("session_id")+"|"+second.String("follow_up"), "s1|try again")
	if !strings.Contains(got, `"body":"answer 2\n\nEVIDENCE"`) {
		t.Errorf("got %s", got)
	}
}

func TestNothingIsAskedOrPublishedAfterAFailure(t *testing.T) {
	t.Parallel()
	w := &world{}
	wantEqual(t, w.outcome(t, upgrade, `{"package": "p"}`), `line 8: step "Repeat": the check failed`)
	w.wantLog(t, "workspace .; baseline; go list -m -u p; agent; verify; agent; verify; agent; verify")

	w = &world{solvedBy: 1, decisions: []string{"No."}}
	wantEqual(t, w.outcome(t, upgrade, `{"package": "p"}`), `line 13: step "Approve": it was rejected by root: No.`)

	w = &world{}
	wantEqual(t, w.outcome(t, "steps: [{agent: Work.}, {verify: make}, {publish: Done}]", "{}"), `line 1: step "Verify": the check failed`)
	w.wantLog(t, "workspace .; baseline; agent; verify")
}

func TestACommentSendsTheWorkBackAndABareRejectionEndsIt(t *testing.T) {
	t.Parallel()
	w := &world{decisions: []string{"Shorter.", "-"}}
	got := w.outcome(t, "steps: [{attempts: 5, steps: [{agent: Plan.}, {approve: 'Good?'}]}]", "{}")
	wantEqual(t, got, `line 1: step "Attempts": it was rejected by root`)
	w.wantLog(t, "workspace .; agent; ask Good? answer 1; agent; ask Good? answer 2")
	wantEqual(t, w.agents[1].String("follow_up"), "A person has read your work, and asks for more:\n\nShorter.")
}

func TestAPlannerThatOnlyReadsGetsTheCommentOnItsPlan(t *testing.T) {
	t.Parallel()
	w := &world{decisions: []string{"Shorter.", ""}}
	w.outcome(t, "steps: [{attempts: 2, steps: [{agent: Plan., read_only: true}, {approve: 'Good?'}]}]", "{}")
	w.wantLog(t, "workspace .; agent; ask Good? answer 1; agent; ask Good? answer 2")
	second := w.agents[1]
	wantEqual(t, second.String("session_id")+"|"+second.String("prompt"), "s1|Plan.\n\nA person has read your work, and asks for more:\n\nShorter.")
}

func TestALineBreakThatYAMLMakesStaysWithinItsString(t *testing.T) {
	t.Parallel()
	got := (&world{}).outcome(t, `
		inputs: {text: string}
		steps:
		- each: "inputs.text.split('\n')"
		  if: "'\n' != inputs.text"
		  set: {twice: "{{ [item, item].join('\n') }}"}`, `{"text": "a\nb"}`)
	wantEqual(t, got, `[{"results":[{"twice":"a\na"},{"twice":"b\nb"}]}]`)
}

func TestAPromptThatChangesIsSentAgainAndAReaderStartsAfresh(t *testing.T) {
	t.Parallel()
	w := &world{solvedBy: 3}
	w.outcome(t, `
		steps:
		- attempts: 2
		  steps:
		  - {agent: "Round {{ round }}.", brief: false}
		  - {agent: Look., read_only: true}
		  - run: format
		  - verify: true`, "{}")
	writer, reader := w.agents[2], w.agents[3]
	wantEqual(t, writer.String("session_id")+"|"+writer.String("prompt")+"|"+writer.String("follow_up"), "s1|Round 2.\n\ntry again|")
	wantEqual(t, reader.String("session_id")+"|"+reader.String("prompt"), "|Look.")
}

func TestTheCheckJudgesTheAuthorsTurnWhateverComesBetween(t *testing.T) {
	t.Parallel()
	w := &world{solvedBy: 1}
	got := w.outcome(t, `steps: [{agent: Work.}, {agent: Look., read_only: true}, {verify: make}, {run: ls}, {publish: Done}]`, "{}")
	if !strings.Contains(got, `"body":"answer 1\n\nEVIDENCE"`) {
		t.Errorf("got %s", got)
	}
}

func TestCopiesTakeTheAgentsInTurnAndOnlyTheBestGoesOn(t *testing.T) {
	t.Parallel()
	w := &world{solvedBy: 4}
	w.outcome(t, `
		workspace: {copies: 2}
		steps:
		- {attempts: 2, steps: [{agent: Work., cli: [claude, codex]}, {verify: make}]}
		- best: true
		- publish: Done`, "{}")
	w.wantLog(t, "workspace .; baseline; baseline; agent; agent; verify; verify; agent; agent; verify; verify; publish Done")
	var turns []string
	for _, turn := range w.agents {
		turns = append(turns, turn.String("agent")+" "+turn.String("workspace")+" "+turn.String("session_id"))
	}
	wantEqual(t, strings.Join(turns, ", "), "claude w-0 , codex w-1 , claude w-0 s1, codex w-1 s2")
}

func TestEachElementCanHaveItsOwnWorkspaceAndConversation(t *testing.T) {
	t.Parallel()
	w := &world{solvedBy: 1}
	w.outcome(t, `
		steps:
		- each: [a, b]
		  workspace: "{{ item }}"
		  steps: [{attempts: 2, steps: [{agent: Work.}, {verify: make}]}, {publish: "{{ item }}"}]`, "{}")
	w.wantLog(t, "workspace a; baseline; agent; verify; publish a; workspace b; baseline; agent; verify; publish b")
	wantEqual(t, w.agents[1].String("session_id"), "")
}

func TestEachKeyHasAConversationOfItsOwn(t *testing.T) {
	t.Parallel()
	w := &world{}
	w.outcome(t, `steps: [{each: [a, b, a, a], agent: Hello., conversation: "{{ item }}"}]`, "{}")
	var sessions []string
	for _, turn := range w.agents {
		sessions = append(sessions, turn.String("session_id"))
	}
	wantEqual(t, strings.Join(sessions, ","), ",,s1,s3")
}

func TestReturnsBecomesASchema(t *testing.T) {
	t.Parallel()
	w := &world{}
	w.outcome(t, `steps: [{agent: Look., returns: {files: [string (A path.)], risk: low | high}}]`, "{}")
	wantEqual(t, value.JSON(w.agents[0].Get("output_schema")), `{"type":"object","additionalProperties":false,"required":["files","risk"],`+
		`"properties":{"files":{"type":"array","items":{"type":"string","description":"A path."}},`+
		`"risk":{"type":"string","enum":["low","high"]}}}`)
}
