package app_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func newDir(t *testing.T, configuration string) config.Dir {
	dir := t.TempDir()
	executiontest.Check(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(configuration), 0o600))
	return config.Dir(dir)
}

func open(t *testing.T, o app.Options) *app.App {
	a := executiontest.Must(app.New(t.Context(), o))
	t.Cleanup(func() { executiontest.Check(a.Close()) })
	return a
}

func TestOpeningTheAppCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	open(t, app.Options{Dir: config.Dir(dir)})
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the state folder exists: %v", err)
	}
}

func TestAMistakeInTheSettingsIsToldApart(t *testing.T) {
	for want, o := range map[string]app.Options{
		"retention.days": {Dir: newDir(t, "retention: {days: soon}")},
		"--mount":        {Dir: newDir(t, ""), Access: definition.Access{Mounts: []string{"/no/such/folder:ro"}}},
	} {
		_, err := app.New(t.Context(), o)
		if _, isSettings := errors.AsType[app.SettingsError](err); !isSettings || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mistake in %s", err, want)
		}
	}
}

func TestTheRuntimeRunsAWorkflowWithTheConfiguration(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "a-deploy-token-0123")
	a := open(t, app.Options{Dir: newDir(t, "vars: {stage: test}\nenv: {secret: [DEPLOY_TOKEN]}")})
	executions := executiontest.Must(a.OpenRuntime()).Executions
	const yaml = `{type: code, parameters: {jsCode: "return {stage: $vars.stage, token: $env.DEPLOY_TOKEN}"}}`
	w := a.Loader.Load(definition.Source{File: "test.yaml", Document: executiontest.Must(document.ParseYAML(yaml))})
	request := executiontest.Must(executions.NewRequest(t.Context(), execution.FromCommandLine, w, nil))
	outcome := executiontest.Must(executions.Run(t.Context(), request, service.Options{}))
	if got, want := value.JSON(value.Bare(outcome.Items)), `[{"stage":"test","token":"[redacted]"}]`; got != want {
		t.Errorf("got %s (%s), want %s", got, outcome.Detail, want)
	}
}

func TestRestrictedModeTakesAwayOnlyFromItsOwnWorkflows(t *testing.T) {
	t.Setenv("GRANTED", "1")
	t.Setenv("WITHHELD", "2")
	a := open(t, app.Options{Dir: newDir(t, "env: {allow: [GRANTED, WITHHELD]}\nrestricted: {env: [GRANTED], credentials: [granted]}")})
	for _, name := range []string{"granted", "withheld"} {
		c := credential.Credential{Name: name, Type: credential.HTTPBearer, Fields: value.NewObject("token", name+"-token-0123")}
		executiontest.Check(a.Vault.Set(t.Context(), c))
	}

	restricted := executiontest.Must(a.LoaderFor(definition.Access{Restricted: true}))
	credentials := executiontest.Must(restricted.Credentials(t.Context()))
	env := restricted.Engine.Variables.Env
	if len(env) != 1 || env["GRANTED"] != "1" || len(credentials) != 1 || credentials[0].Name != "granted" {
		t.Errorf("restricted mode has the variables %v and %d credentials", env, len(credentials))
	}
	if restricted.Engine.Policy == nil || restricted.Engine.Expressions.Isolate == nil {
		t.Error("restricted mode has no policy, or does not isolate JavaScript")
	}

	credentials = executiontest.Must(a.Loader.Credentials(t.Context()))
	if env := a.Loader.Engine.Variables.Env; len(env) != 2 || len(credentials) != 2 || a.Loader.Engine.Policy != nil {
		t.Errorf("other workflows have the variables %v and %d credentials", env, len(credentials))
	}
}

func TestCredentialsCanBeDeletedWhenTheirKeyIsLost(t *testing.T) {
	dir := newDir(t, "")
	c := credential.Credential{Name: "api", Type: credential.HTTPBearer, Fields: value.NewObject("token", "a-token-0123")}
	executiontest.Check(open(t, app.Options{Dir: dir}).Vault.Set(t.Context(), c))
	executiontest.Check(os.Remove(filepath.Join(string(dir), "key")))
	if _, err := app.New(t.Context(), app.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "restore the key") {
		t.Errorf("got %v", err)
	}

	storage := executiontest.Must(app.NewStorage(t.Context(), dir))
	defer storage.Close()
	if found := executiontest.Must(storage.Vault.Delete(t.Context(), "api")); !found {
		t.Error("the credential was not found")
	}
	open(t, app.Options{Dir: dir})
}
