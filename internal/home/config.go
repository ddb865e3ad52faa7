package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// Config is what the operator has settled, with defaults for the rest.
type Config struct {
	Policy            sandbox.Policy
	Expressions, Code js.Limits
	Variables         expr.Variables
	// Secrets are the values of those variables that must be redacted.
	Secrets []string

	// CommandLevel and CommandMounts are for the Execute Command node.
	CommandLevel  sandbox.Level
	CommandMounts []string
	// Grants is what a workflow has in restricted mode.
	Grants *policy.Policy
	Budget budget.Settings

	Retention Retention
}

// Retention is how long executions that have ended are kept, and how much room they may take.
type Retention struct {
	Age   time.Duration
	Bytes int64
	// Conversations is how long an agent's is kept after its last turn. Zero is for good.
	Conversations time.Duration
}

// ConfigParams describes the configuration file.
func ConfigParams() []node.Param {
	limits := func(name, what string, seconds, megabytes int) node.Param {
		return node.Param{Name: name, Kind: node.Object, Fields: []node.Param{
			{Name: "timeoutSeconds", Kind: node.Number, Default: value.Int(seconds), Min: 0.01, Max: 86400, Doc: "How long " + what + " may run."},
			{Name: "maxMemoryMB", Kind: node.Integer, Default: value.Int(megabytes), Min: 8, Max: 1 << 16, Doc: "The memory of its JavaScript runtime, in MiB."},
		}}
	}
	name := &node.Param{Kind: node.String, Check: func(v any) error {
		switch name := v.(string); {
		case name == "" || strings.ContainsAny(name, "=*$, "):
			return errors.New("expected the name of one variable, such as REPO_URL")
		case name == "NIGHTHERD_KEY":
			return errors.New("it opens every credential, so no workflow may read it")
		case name == TokenVariable:
			return errors.New("it opens the API, so no workflow may read it")
		case name == DatabaseVariable:
			return errors.New("it opens the database, so no workflow may read it")
		}
		return nil
	}}
	return []node.Param{
		{Name: "sandbox", Kind: node.Object, Fields: []node.Param{
			{Name: "allowUnsandboxed", Kind: node.Boolean, Default: true, Doc: "Let steps have the level `none`."},
			{Name: "requireCgroup", Kind: node.Boolean, Default: false, Doc: "Refuse a step whose limits no cgroup would enforce."},
			{Name: "mountRoots", Kind: node.List, Doc: "If set, the only folders that mounts and agents' working directories may be in.",
				Of: absolutePath()},
		}},
		{Name: "executeCommand", Kind: node.Object, Fields: []node.Param{
			{Name: "sandbox", Kind: node.String, Choices: sandbox.Levels(), Default: string(sandbox.Standard), Doc: "The [level](sandbox.md#levels) of that node's lines. `none` switches the sandbox off."},
			{Name: "mounts", Kind: node.List, Doc: "Further folders for them, as for `--mount`.", Of: &node.Param{Kind: node.String, Check: func(v any) error {
				if path := v.(string); !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
					return errors.New("expected a path that starts with / or ~")
				}
				return nil
			}}},
		}},
		limits("expressions", "one expression", 5, 256),
		limits("code", "one run of a Code node", 30, 512),
		{Name: "vars", Kind: node.Map, Of: &node.Param{Kind: node.String}, Doc: "What workflows read as `$vars`. Each value is text."},
		{Name: "env", Kind: node.Object, Fields: []node.Param{
			{Name: "allow", Kind: node.List, Of: name, Doc: "The variables of nightherd's environment that workflows may read as `$env`. Execute Command's lines get them too."},
			{Name: "secret", Kind: node.List, Of: name, Doc: "More of them, whose values are masked wherever people or models would see them."},
		}},
		budgetParams(),
		restrictedParams(),
		{Name: "retention", Kind: node.Object, Fields: []node.Param{
			{Name: "days", Kind: node.Number, Default: value.Int(30), Max: 36500, Doc: "How long an execution is [kept](durability.md#retention) after it has ended."},
			{Name: "maxMB", Kind: node.Number, Default: value.Int(10240), Max: 1e9, Doc: "The room, in MiB, for all of those: their items, logs and files."},
			{Name: "conversationDays", Kind: node.Number, Min: 0.001, Max: 36500, Doc: "How long an agent's conversation is kept after its last turn. The default is for good."},
		}},
	}
}

// Config reads config.yaml, which need not exist.
func (d Dir) Config() (Config, error) {
	path := d.join("config.yaml")
	content, err := document.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	var errs []error
	args := node.Conform(ConfigParams(), content, func(field string, err error) { errs = append(errs, fmt.Errorf("%s: %s: %w", path, field, err)) })
	limits := func(args node.Args) js.Limits {
		return js.Limits{Time: time.Duration(args.Float("timeoutSeconds") * float64(time.Second)), Memory: args.Int("maxMemoryMB") << 20}
	}
	settings := args.Nested("sandbox")
	c := Config{Expressions: limits(args.Nested("expressions")), Code: limits(args.Nested("code")), Policy: sandbox.Policy{
		ForbidUnsandboxed: !settings.Bool("allowUnsandboxed"), RequireCgroup: settings.Bool("requireCgroup"), MountRoots: settings.Strings("mountRoots"),
		// The files too, in case they are links to somewhere else.
		Hidden: []string{string(d), path, d.TokenFile(), d.join("key")},
	}}
	c.CommandLevel, c.CommandMounts = sandbox.Level(args.Nested("executeCommand").String("sandbox")), args.Nested("executeCommand").Strings("mounts")
	c.Grants = readRestricted(args.Nested("restricted"), path)
	c.Budget = readBudget(args.Nested("budget"))
	c.readVariables(args, path)
	retention := args.Nested("retention")
	days := func(name string) time.Duration { return time.Duration(retention.Float(name) * float64(24*time.Hour)) }
	c.Retention = Retention{days("days"), int64(retention.Float("maxMB") * (1 << 20)), days("conversationDays")}
	if file, err := filepath.Abs(d.Database()); err == nil && filepath.Dir(file) != string(d) && !store.IsURL(d.Database()) {
		c.Policy.Hidden = append(c.Policy.Hidden, file, file+"-wal", file+"-shm")
	}
	for _, find := range []func() (Dir, error){Default, Find} { // a Go program may have chosen a third
		if other, err := find(); err == nil && !slices.Contains(c.Policy.Hidden, string(other)) {
			c.Policy.Hidden = append(c.Policy.Hidden, string(other))
		}
	}
	return c, errors.Join(errs...)
}

func (c *Config) readVariables(args node.Args, path string) {
	env := map[string]any{}
	c.Variables = expr.Variables{Vars: args.Nested("vars").Object, Env: env, Source: path}
	for _, name := range args.Nested("env").Strings("allow") {
		if text, set := os.LookupEnv(name); set {
			env[name] = text
		} else {
			env[name] = nil
		}
	}
	for _, name := range args.Nested("env").Strings("secret") {
		switch text, set := os.LookupEnv(name); {
		case !set:
			env[name] = nil
		case text != "" && len(text) < secret.MinLength:
			env[name] = fmt.Errorf("$env.%s is too short to be redacted; give it %d characters or more, or move it from env.secret to env.allow in %s", name, secret.MinLength, path)
		default:
			env[name], c.Secrets = text, append(c.Secrets, text)
		}
	}
}
