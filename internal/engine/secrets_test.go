package engine_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func rigWithToken(t *testing.T, token string) *rig {
	return &rig{t: t, credentials: credential.Set{{Name: "api", Type: credential.HTTPBearer, Fields: value.NewObject("token", token)}}}
}

func TestASecretIsExactBetweenStepsAndMaskedForModelsAndPeople(t *testing.T) {
	const given = "{{ $('Given').first().json.text }}"
	workflow := chain(
		step("Given", "shell", "{{ $credentials.httpBearerAuth.token }}"),
		step("Gate", "gate", ""),
		step("Prompt", "prompt", given),
		step("Command", "shell", given),
	)
	// The last step was not given the secret, so an ordinary word is shown there.
	for token, lastShown := range map[string]string{"tok-8Hq2Lm9Xv4": secret.Mask, "postgres": "postgres"} {
		r := rigWithToken(t, token)
		r.run(workflow)
		r.open = true
		result := r.run(workflow)
		r.wantRan("Given:"+token, "Gate:", "Prompt:"+secret.Mask, "Command:"+token)
		if got := result.Items[0].JSON.Get("text"); got != lastShown {
			t.Errorf("%s: the result is %q, want %q", token, got, lastShown)
		}
		if strings.Contains(r.shown[0], token) {
			t.Errorf("the record for people is %s", r.shown[0])
		}
	}
}

func TestMaskingARecordLeavesItsStructureAlone(t *testing.T) {
	r := rigWithToken(t, "outputs")
	r.run(chain(step("outputs", "shell", "{{ $credentials.httpBearerAuth.token }}")))
	shown := r.shown[0]
	if !strings.Contains(shown, `"node":"outputs"`) || !strings.Contains(shown, `"outputs":[[{"json":{"text":"[redacted]"}`) {
		t.Errorf("got %s", shown)
	}
}
