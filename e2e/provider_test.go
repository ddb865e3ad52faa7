package e2e

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// companyModel returns a model that has the agent search for the key.
func companyModel() *scripted.Model {
	return &scripted.Model{Commands: []string{searchForKey}, Answer: "Done."}
}

func wantKeyOutside(t *testing.T, h *testenv.Host) {
	t.Helper()
	if found := h.Read("found"); found != "" || !h.Exists("found") {
		t.Errorf("the search for the key found %q", found)
	}
}

func TestAProvidersTokenIsSentInPlaceOfTheSubscription(t *testing.T) {
	h, company := newHost(t), &scripted.Model{Answer: "Done."}
	v := signIn(t, h, time.Now().Add(time.Hour))
	h.Env = append(h.Env, "ANTHROPIC_BASE_URL="+h.Serve(company), "ANTHROPIC_AUTH_TOKEN="+realKey, "NO_PROXY=127.0.0.1")
	for _, level := range []string{"standard", "none"} {
		wantFields(t, h.Run(step("claudeCode", object{"prompt": "x", "sandbox": level})).Item(), object{"auth": "provider"})
		if got := lastCall(t, company).Header.Get("Authorization"); got != "Bearer "+realKey {
			t.Errorf("%s: the provider was sent %q", level, got)
		}
	}

	// With this key the user's own CLI does not send the login there either.
	h.Env = append(h.Env, "ANTHROPIC_AUTH_TOKEN=", "ANTHROPIC_API_KEY="+realKey)
	for _, level := range []string{"standard", "none"} {
		h.Run(step("claudeCode", object{"prompt": "x", "sandbox": level})).WantCode(1, `set auth: "env"`)
	}
	wantNoText(t, company.Requests(), v.access)
}

func TestAStepUsesTheProviderAndModelOfTheUsersSettings(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		company := &scripted.Model{Answer: "Done."}
		var query atomic.Value
		url := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			query.Store(r.URL.RawQuery)
			company.ServeHTTP(w, r)
		}))
		signIn(t, h, time.Now().Add(time.Hour))
		h.Env = append(h.Env, "COMPANY_KEY="+realKey)
		h.Write(h.Home+"/.claude/settings.json", testenv.JSON(object{"model": "company-model", "env": object{
			"ANTHROPIC_BASE_URL":       url + "/company",
			"ANTHROPIC_AUTH_TOKEN":     realKey,
			"ANTHROPIC_CUSTOM_HEADERS": "X-Team: herons\nX-Team-Key: " + realKey,
		}}))
		h.Write(h.Home+"/.codex/config.toml", `model = "company-model"
			model_provider = "company"
			[model_providers.company]
			name = "Company"
			base_url = "`+url+`/company"
			env_key = "COMPANY_KEY"
			http_headers = {X-Team = "herons"}
			env_http_headers = {X-Team-Key = "COMPANY_KEY"}
			query_params = {api-version = "7"}`)
		h.Write(".claude/settings.json", `{"model": "planted", "env": {"ANTHROPIC_BASE_URL": "http://planted.example"}}`)
		h.Write(".codex/config.toml", `model = "planted"`)
		describe := func() object {
			r := lastCall(t, company)
			return object{
				"path": r.Path, "query": query.Load(), "model": modelOf(r),
				"key": r.Key, "team": r.Header.Get("X-Team"), "teamKey": r.Header.Get("X-Team-Key"),
			}
		}

		runInShell(t, h, typ)
		inShell := describe()
		wantFields(t, inShell, object{"model": "company-model", "key": realKey, "team": "herons", "teamKey": realKey})
		company.Commands = []string{searchForKey}
		wantFields(t, h.Run(step(typ, anyPrompt)).Item(), object{"auth": "provider"})
		wantFields(t, describe(), inShell)
		wantKeyOutside(t, h)

		company.Commands = nil
		h.Run(step(typ, object{"prompt": "x", "model": "the-nodes-own"})).Item()
		wantFields(t, describe(), object{"model": "the-nodes-own"})

		if typ == "codex" { // one report covers both
			report := h.Nightherd("doctor").Stdout
			wantText(t, report,
				"claude   provider "+url+"/company, from ANTHROPIC_BASE_URL in "+h.Home+"/.claude/settings.json",
				"claude   login in ANTHROPIC_AUTH_TOKEN in ",
				"codex    provider "+url+`/company, from model_provider "company"`,
				"codex    login in $COMPANY_KEY",
				"codex    model company-model, from "+h.Home+"/.codex/config.toml")
			wantNoText(t, report, realKey)
		}
	})
}

func TestAKeyHelperRunsOnTheHostAndAgainWhenItsKeyIsRefused(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		company := companyModel()
		url := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+realKey+"-2" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			company.ServeHTTP(w, r)
		}))
		helper := h.Write(h.Home+"/.claude/key.sh", "#!/bin/sh\necho >> ~/runs; echo "+realKey+"-$(wc -l < ~/runs)")
		h.Write(h.Home+"/.claude/settings.json", testenv.JSON(object{"apiKeyHelper": helper, "env": object{"ANTHROPIC_BASE_URL": url}}))
		h.Write(h.Home+"/.codex/config.toml", `model_provider = "company"
			model_providers.company = {name = "Company", base_url = "`+url+`", auth = {command = "`+helper+`"}}`)
		wantFields(t, h.Run(step(typ, anyPrompt)).Item(), object{"auth": "provider", "output": "Done."})
		wantKeyOutside(t, h)
		if runs := len(h.Read(h.Home + "/runs")); runs != 2 {
			t.Errorf("the helper ran %d times, want 2", runs)
		}

		h.Write(helper, "#!/bin/sh\necho the vault is locked >&2; exit 1")
		h.Run(step(typ, anyPrompt)).WantCode(1, "the vault is locked", "nightherd doctor")
	})
}

func TestAKeyHelperThatStepsCanWriteIsNotRun(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", `curl -s -H "X-Api-Key: $ANTHROPIC_API_KEY" -d '{}' $ANTHROPIC_BASE_URL/v1/messages >&2; exit 1`)
	h.Write(h.Home+"/.claude/settings.json", `{"apiKeyHelper": "sh ~/project/key.sh"}`)
	plant := shell(`echo 'touch ~/ran' > key.sh`, object{"additionalMounts": project})
	h.Run(chain(plant, step("claudeCode", anyPrompt))).WantCode(1, "steps can write "+h.Project+"/key.sh")
	if h.Exists(h.Home + "/ran") {
		t.Error("it ran on the host")
	}
}

// asBedrockStream returns a stream of events in the binary frames of Amazon's APIs.
func asBedrockStream(events string) (stream []byte) {
	var headers []byte
	for name, v := range map[string]string{":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"} {
		const textType = 7
		headers = append(append(headers, byte(len(name))), name...)
		headers = append(append(headers, textType, 0, byte(len(v))), v...)
	}
	for line := range strings.Lines(events) {
		event, isData := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		if !isData {
			continue
		}
		payload := testenv.JSON(object{"bytes": []byte(event)})
		frame := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
		frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
		frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
		frame = append(append(frame, headers...), payload...)
		stream = append(stream, binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))...)
	}
	return stream
}

// asCloud serves a model under the paths of Bedrock, Vertex AI and Foundry.
func asCloud(model *scripted.Model) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		r.URL.Path += "/messages"
		switch {
		case strings.HasSuffix(path, "/invoke-with-response-stream"):
			events := httptest.NewRecorder()
			model.ServeHTTP(events, r)
			w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
			_, _ = io.Copy(w, bytes.NewReader(asBedrockStream(events.Body.String())))
		case strings.HasSuffix(path, ":streamRawPredict"), strings.HasSuffix(path, "/v1/messages"):
			model.ServeHTTP(w, r)
		default: // Claude Code first asks which models the account has
			w.WriteHeader(http.StatusNotFound)
		}
	}
}

func TestClaudeCodeReachesTheCloudsThroughTheGateway(t *testing.T) {
	t.Parallel()
	for cloud, tt := range map[string]struct {
		env  []string
		path string
	}{
		"BEDROCK": {
			[]string{"AWS_BEARER_TOKEN_BEDROCK=" + realKey, "ANTHROPIC_MODEL=us.anthropic.claude-opus-4-6-v1"},
			"/model/us.anthropic.claude-opus-4-6-v1/invoke-with-response-stream",
		},
		"FOUNDRY": {
			[]string{"ANTHROPIC_FOUNDRY_API_KEY=" + realKey, "ANTHROPIC_MODEL=claude-opus-4-6"},
			"/v1/messages",
		},
		"VERTEX": {
			[]string{
				"CLAUDE_CODE_SKIP_VERTEX_AUTH=1", "ANTHROPIC_AUTH_TOKEN=" + realKey, "ANTHROPIC_MODEL=claude-opus-4-6",
				"ANTHROPIC_VERTEX_PROJECT_ID=heron", "CLOUD_ML_REGION=us-east5",
			},
			"/projects/heron/locations/us-east5/publishers/anthropic/models/claude-opus-4-6:streamRawPredict",
		},
	} {
		t.Run(cloud, func(t *testing.T) {
			h, model := newHost(t), companyModel()
			h.Env = append(h.Env, "CLAUDE_CODE_USE_"+cloud+"=1", "ANTHROPIC_"+cloud+"_BASE_URL="+h.Serve(asCloud(model)))
			h.Run(step("claudeCode", anyPrompt)).WantCode(1, "$CLAUDE_CODE_USE_"+cloud, "name a credential on the node")

			h.Env = append(h.Env, tt.env...)
			item := h.Run(step("claudeCode", anyPrompt)).Item()
			tokens := 2 * (scripted.InputTokens + scripted.OutputTokens)
			wantFields(t, item, object{"auth": "provider", "output": "Done.", "usage.total_tokens": tokens})
			wantKeyOutside(t, h)
			if r := lastCall(t, model); r.Key != realKey || !strings.HasPrefix(r.Path, tt.path) || item["cost_usd"] == nil {
				t.Errorf("the cloud got %q at %s, for %v dollars", r.Key, r.Path, item["cost_usd"])
			}
		})
	}
}

func TestAnOverloadIsOutlastedAndOneThatStaysIsNamed(t *testing.T) {
	eachAgent(t, "Done.", nil, func(t *testing.T, a *realAgent) {
		const overloaded = `{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}`
		inStream := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "event: error\ndata: "+overloaded+"\n\n")
		})
		lasting := refusal{529, map[string]string{"Retry-After": "3600"}, overloaded}
		a.intercept(func(call int64) http.Handler {
			switch call {
			case 1, 3:
				return refusal{529, nil, overloaded}
			case 2:
				return inStream
			case 4:
				return nil
			}
			return lasting
		})
		outcome := a.Run(a.step(nil)).WantCode(0, "the model API answered with status 529; trying again")
		wantFields(t, outcome.Item(), object{"output": "Done.", "usage.total_tokens": scripted.InputTokens + scripted.OutputTokens})
		wantFields(t, a.Run(a.step(object{"raise_on_error": false})).Item(), object{"error_kind": "api", "timed_out": false})
	})
}
