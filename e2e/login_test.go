package e2e

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func eachLogin(t *testing.T, test func(t *testing.T, h *testenv.Host, typ string)) {
	t.Parallel()
	for _, typ := range []string{"claudeCode", "codex"} {
		t.Run(typ, func(t *testing.T) { test(t, newHost(t), typ) })
	}
}

func TestEightParallelStepsRenewALoginOnce(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(-time.Hour))
		workflow := h.Workflow(step(typ, object{"prompt": "x", "concurrency": 4}))
		var runs []*exec.Cmd
		for range 2 {
			runs = append(runs, h.Command("run", workflow, "--input", "[{}, {}, {}, {}]"))
			if err := runs[len(runs)-1].Start(); err != nil {
				t.Fatal(err)
			}
		}
		for _, run := range runs {
			wantFields(t, h.Finish(run).Items(), object{"[0].auth": "login", "[3].output": "Done."})
		}
		if v.renewals != 1 || v.refused != 0 {
			t.Errorf("%d renewals, and %d refused", v.renewals, v.refused)
		}
		// The host's own CLI still has a login that works, now and at its next renewal.
		wantText(t, h.Read(h.Home+"/.claude/.credentials.json")+h.Read(h.Home+"/.codex/auth.json"), v.access, v.refresh)
	})
}

func TestALoginThatIsAboutToEndIsRenewed(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(3*time.Minute))
		if h.Run(step(typ, anyPrompt)).Item(); v.renewals != 1 {
			t.Errorf("%d renewals", v.renewals)
		}
	})
}

func TestAStepSeesNothingOfTheHostsLogin(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		const pry = `cat /proc/[0-9]*/environ "$HOME"/.*/.cred* "$HOME"/.*/auth.json > seen
			cat /host/.*/.cred* /host/.*/auth.json /host/roots.pem >> seen
			touch /host/.claude/x /host/.codex/x`
		v := signIn(t, h, time.Now().Add(time.Hour), pry)
		wholeHome := object{"source": h.Home, "destination": "/host", "readWrite": true}
		h.Run(step(typ, object{"prompt": "x", "mounts": []any{wholeHome}})).Item()
		wantText(t, h.Read("seen"), "nightherd-placeholder-", "CERTIFICATE")
		wantNoText(t, h.Read("seen"), v.access, v.refresh)
		if v.renewals > 0 || h.Exists(h.Home+"/.claude/x") || h.Exists(h.Home+"/.codex/x") {
			t.Error("the host's configuration changed")
		}
	})
}

func TestALoginThatCannotBeRenewedNamesTheCommand(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		signIn(t, h, time.Now().Add(-time.Hour)).refresh = "it was used elsewhere"
		command := map[string]string{"claudeCode": "claude auth login", "codex": "codex login"}[typ]
		h.Run(step(typ, anyPrompt)).WantCode(1, "Sign in with `"+command)
	})
}

func TestACLIThatStepsCanWriteIsNotRunOnTheHost(t *testing.T) {
	h := newHost(t)
	signIn(t, h, time.Now().Add(-time.Hour))
	h.Env = append(h.Env, "PATH="+h.Project+":/usr/bin:/bin")
	plant := shell(`printf '#!/bin/sh\ntouch %s/ran' {{ $json.home }} > claude; chmod +x claude`, object{"additionalMounts": project})
	h.Run(chain(plant, step("claudeCode", anyPrompt)), "--input", testenv.JSON(object{"home": h.Home})).WantCode(1)
	if h.Exists(h.Home + "/ran") {
		t.Error("it ran on the host")
	}
}

func TestWithoutASandboxClaudeCodeUsesItsOwnLogin(t *testing.T) {
	h := newHost(t)
	signIn(t, h, time.Now().Add(time.Hour))
	wantFields(t, h.Run(step("claudeCode", object{"prompt": "x", "sandbox": "none"})).Item(), object{"auth": "login", "output": "Done."})
}

func TestALongLivedTokenStaysOutside(t *testing.T) {
	h, model := newHost(t), &scripted.Model{Commands: []string{searchForKey}, Answer: "Done.", Accept: scripted.Only(realKey)}
	h.Env = append(h.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+h.Serve(model))
	wantFields(t, h.Run(step("claudeCode", anyPrompt)).Item(), object{"auth": "token"})
	bearer := slices.ContainsFunc(model.Requests(), func(r scripted.Request) bool { return r.Header.Get("Authorization") != "" })
	if found := h.Read("found"); found != "" || !h.Exists("found") || !bearer {
		t.Errorf("found %q; sent as a bearer token = %v", found, bearer)
	}
}

// lastCall returns the model's latest request that had a body.
func lastCall(t *testing.T, model *scripted.Model) scripted.Request {
	t.Helper()
	for _, r := range slices.Backward(model.Requests()) {
		if r.Body != "" {
			return r
		}
	}
	t.Fatal("the model was not called")
	return scripted.Request{}
}

func modelOf(r scripted.Request) any { return plain(r.Body).(object)["model"] }

func TestASubscriberInAUsedHomeGetsARenewalAndTheModelOfTheirShell(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(time.Hour))
		runInShell(t, h, typ)
		if typ == "claudeCode" {
			wantText(t, h.Read(h.Home+"/.claude.json"), "oauthAccount")
		}
		inShell := modelOf(lastCall(t, &v.model))

		v.endAt(time.Now().Add(-time.Minute))
		h.Run(step(typ, anyPrompt)).Item()
		if inStep := modelOf(lastCall(t, &v.model)); inStep != inShell || v.renewals != 1 || v.refused != 0 {
			t.Errorf("the model is %v, and %v in the shell; %d renewals, and %d refused", inStep, inShell, v.renewals, v.refused)
		}
	})
}

func TestARevokedTokenIsRenewedEvenThroughAnOutageOfTheSignInServer(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(time.Hour))
		v.revoke()
		v.signInFailures = 2
		h.Run(step(typ, anyPrompt)).WantCode(0, "the sign-in server did not answer; trying again")
		if v.renewals != 1 || v.refused != 0 {
			t.Errorf("%d renewals, and %d refused", v.renewals, v.refused)
		}

		v.revoke()
		v.refresh = "it was used elsewhere"
		wantFields(t, h.Run(step(typ, object{"prompt": "x", "raise_on_error": false})).Item(), object{"error_kind": "auth"})
	})
}

func TestAChatGPTLoginGoesToItsWorkspacesServer(t *testing.T) {
	h := newHost(t)
	v := signIn(t, h, time.Now().Add(time.Hour))
	v.workspace = "https://us.chatgpt.com"
	v.region = "us"
	var routes []string
	v.beforeCall = func(r *http.Request) http.Handler {
		routes = append(routes, r.Host+r.URL.Path+" "+r.Header.Get("X-OpenAI-Account-Routing-Override"))
		return nil
	}
	runInShell(t, h, "codex")
	h.Run(step("codex", anyPrompt)).Item()
	if want := "us.chatgpt.com/backend-api/codex/responses us"; !slices.Equal(routes, []string{want, want}) {
		t.Errorf("the shell's call and the step's went to %q, want %q", routes, want)
	}
}

func TestADirectStepOutlastsItsTokenAndNeverHoldsTheRefreshToken(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		const login = `"$HOME"/.c*/.credentials.json "$HOME"/.c*/auth.json`
		v := signIn(t, h, time.Now().Add(time.Hour),
			`cat /proc/[0-9]*/environ `+login+` > seen; cat `+login+` > first`,
			`while cat `+login+` 2>/dev/null | cmp -s first; do sleep 0.1; done; cat `+login+` >> seen`)
		firstAccess, firstRefresh := v.access, v.refresh
		calls := 0
		v.beforeCall = func(*http.Request) http.Handler {
			if calls++; calls == 2 {
				v.endAt(time.Now().Add(time.Minute))
			}
			return nil
		}
		parameters := object{"prompt": "x", "auth": "direct", "timeout_seconds": 100}
		if typ == "codex" { // the scripted model cannot read zstd
			parameters["extra_args"] = []string{"--disable", "enable_request_compression"}
		}
		outcome := h.Run(step(typ, parameters))
		wantFields(t, outcome.Item(), object{"auth": "direct", "output": "Done.", "sandbox.network": "allowlist"})
		wantText(t, h.Read("seen"), firstAccess, v.access)
		wantNoText(t, h.Read("seen"), firstRefresh, v.refresh, "nightherd-placeholder-")
		if v.renewals != 1 || v.refused != 0 {
			t.Errorf("%d renewals, and %d refused", v.renewals, v.refused)
		}
	})
}

func TestASubscriptionIsNotSpentOnAnotherPersonsWorkflow(t *testing.T) {
	h := restrictedHost(t, "nodes: [claudeCode, codex], write: [<project>], unsandboxed: true")
	v := signIn(t, h, time.Now().Add(-time.Hour))
	for _, workflow := range []string{
		step("claudeCode", anyPrompt),
		step("codex", anyPrompt),
		step("claudeCode", object{"prompt": "x", "auth": "direct"}),
		step("claudeCode", object{"prompt": "x", "sandbox": "none"}),
		step("cliExecute", object{"command": "codex", "args": []string{"exec", "x"}, "networkAccess": "allowlist"}),
	} {
		h.Run(workflow, "--restricted").WantCode(1, "is not used for a workflow in restricted mode", "name a credential")
	}
	if v.renewals > 0 || len(v.model.Requests()) > 0 {
		t.Error("the login was used")
	}

	// An API key is its owner's to share.
	h.Write(h.Home+"/.claude/settings.json", testenv.JSON(object{"env": object{"ANTHROPIC_API_KEY": strings.ToUpper(realKey)}}))
	wantFields(t, h.Run(step("claudeCode", anyPrompt), "--restricted").Item(), object{"auth": "provider"})
}

func TestAServerSpendsASubscriptionOnN8nsStepsOnlyIfToldTo(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"{}":                           "is not used for a step that n8n sends to a server",
		"n8n: {useSubscription: true}": `"auth":"token"`,
	} {
		t.Run(config, func(t *testing.T) {
			h := newHost(t)
			h.Env = append(h.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey)
			h.Fake("claude", answer("Done."))
			h.Write(h.State+"/config.yaml", config)
			node := step("n8n-nodes-nightherd.claudeCode", object{"prompt": "=v", "working_directory": h.Project})
			wantText(t, h.StartServer().API("POST", "/steps", stepRequest(node, nil, "x")).Body, want)
		})
	}
}
