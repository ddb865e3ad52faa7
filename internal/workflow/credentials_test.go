package workflow_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestANodeThatNamesNoCredentialTakesTheWorkflows(t *testing.T) {
	w := parseValid(t, `
settings: {credentials: {githubApi: work, slackApi: {name: team}}}
nodes:
  - {type: a}
  - {type: b, credentials: {githubApi: own}}
  - {type: c, credentials: {githubApi: {optional: true}}}
`)
	for i, want := range []string{"map[githubApi:work] false", "map[githubApi:own] false", "map[githubApi:work] true"} {
		n := w.Nodes[i]
		n.UseDefaultCredentials([]string{"githubApi", "openAiApi"})
		if got := fmt.Sprint(n.Credentials, n.CredentialIsOptional); got != want {
			t.Errorf("node %s has %s, want %s", n.Name, got, want)
		}
	}
	_, problems := parse(t, twoNodes+"settings: {credentials: {githubApi: {}}}")
	if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), "settings.credentials.githubApi: expected") {
		t.Errorf("got %v", problems)
	}
}
