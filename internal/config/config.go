package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// Config is what config.yaml says, with defaults for the rest.
type Config struct {
	Sandbox sandbox.Policy
	// Expressions and Code are the limits of one expression, and of one run of a Code node.
	Expressions, Code js.Limits
	Memory            memory.Limits
	Variables         expr.Variables
	// Secrets are the values of those variables that must be masked.
	Secrets []string

	// CommandLevel and CommandMounts are for the Execute Command node.
	CommandLevel  sandbox.Level
	CommandMounts []string
	// Grants is what a workflow has in restricted mode.
	Grants *policy.Policy
	// RestrictedCeiling bounds the limits of its steps.
	RestrictedCeiling *sandbox.Ceiling

	Budget    budget.Settings
	Retention Retention
	Notify    Notify
	// PublicURL is the address at which others reach the server.
	PublicURL string
	// N8nUsesSubscription lets the steps that n8n sends to a server spend the host's subscriptions.
	N8nUsesSubscription bool
}

// Retention is how long executions that have ended are kept, and how much room they may take.
type Retention struct {
	Age   time.Duration
	Bytes int64
	// Conversations is how long an agent's conversation is kept after its last turn. Zero means for good.
	Conversations time.Duration
}

func (d Dir) configFile() string { return d.join("config.yaml") }

// ReadConfig reads config.yaml, which need not exist. The error lists every mistake in it.
func (d Dir) ReadConfig() (Config, error) {
	path := d.configFile()
	content, err := document.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	var mistakes []error
	args := node.Conform(Params(), content, func(field string, err error) {
		mistakes = append(mistakes, fmt.Errorf("%s: %s: %w", path, field, err))
	})
	c := Config{
		Sandbox:       d.readSandbox(args.Nested("sandbox")),
		Expressions:   readLimits(args.Nested("expressions")),
		Code:          readLimits(args.Nested("code")),
		Memory:        readMemory(args.Nested("memory")),
		CommandLevel:  sandbox.Level(args.Nested("executeCommand").String("sandbox")),
		CommandMounts: args.Nested("executeCommand").Strings("mounts"),
		Grants:        readRestricted(args.Nested("restricted"), path),
		Budget:        readBudget(args.Nested("budget")),
		Retention:     readRetention(args.Nested("retention")),
		Notify:        readNotify(args.Nested("notify")),

		PublicURL:           args.String("publicUrl"),
		RestrictedCeiling:   readCeiling(args.Nested("restricted")),
		N8nUsesSubscription: args.Nested("n8n").Bool("useSubscription"),
	}
	c.readVariables(args, path)
	return c, errors.Join(mistakes...)
}

func (d Dir) readSandbox(args node.Args) sandbox.Policy {
	return sandbox.Policy{
		ForbidUnsandboxed: !args.Bool("allowUnsandboxed"),
		RequireCgroup:     args.Bool("requireCgroup"),
		Quota:             int64(args.Float("workspaceQuotaMB")) << 20,
		MountRoots:        args.Strings("mountRoots"),
		Hidden:            d.hiddenPaths(),
		History:           sandbox.WriteHistory(d.join("writable")),
	}
}

// hiddenPaths lists nightherd's own files, which no step may see.
func (d Dir) hiddenPaths() []string {
	// The files are listed besides their folder, in case they are links to somewhere else.
	hidden := []string{string(d), d.configFile(), d.TokenFile(), d.keyFile()}
	if file, err := filepath.Abs(d.Database()); err == nil && !d.databaseIsURL() && filepath.Dir(file) != string(d) {
		hidden = append(hidden, file, file+"-wal", file+"-shm")
	}
	// The user may have state in the usual places too, if this folder is another.
	for _, find := range []func() (Dir, error){defaultDir, FindDir} {
		if other, err := find(); err == nil && !slices.Contains(hidden, string(other)) {
			hidden = append(hidden, string(other))
		}
	}
	return hidden
}

func readLimits(args node.Args) js.Limits {
	return js.Limits{Time: time.Duration(args.Float("timeoutSeconds") * float64(time.Second)), Memory: args.Int("maxMemoryMB") << 20}
}

func readMemory(args node.Args) memory.Limits {
	return memory.Limits{
		Items:     args.Int("stepItems"),
		Execution: int64(args.Int("executionMB")) << 20,
		Total:     int64(args.Int("totalMB")) << 20,
	}
}

func readRetention(args node.Args) Retention {
	days := func(name string) time.Duration { return time.Duration(args.Float(name) * float64(24*time.Hour)) }
	return Retention{Age: days("days"), Bytes: int64(args.Float("maxMB") * (1 << 20)), Conversations: days("conversationDays")}
}

// readVariables gives each listed environment variable its text, or nil if it is not set. One that
// cannot be used gets an error in place of its text, which fails only the expressions that read it.
func (c *Config) readVariables(args node.Args, path string) {
	env := map[string]any{}
	c.Variables = expr.Variables{Vars: args.Nested("vars").Object, Env: env, Source: path}
	for _, name := range args.Nested("env").Strings("allow") {
		env[name] = nil
		if text, isSet := os.LookupEnv(name); isSet {
			env[name] = text
		}
	}
	for _, name := range args.Nested("env").Strings("secret") {
		text, isSet := os.LookupEnv(name)
		switch {
		case !isSet:
			env[name] = nil
		case text != "" && len(text) < secret.MinLength:
			remedy := fmt.Sprintf("give it %d characters or more, or move it from env.secret to env.allow in %s", secret.MinLength, path)
			env[name] = fmt.Errorf("$env.%s is too short to be redacted; %s", name, remedy)
		default:
			env[name] = text
			c.Secrets = append(c.Secrets, text)
		}
	}
}
