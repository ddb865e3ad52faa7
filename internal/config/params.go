package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Params describes config.yaml. The file is checked against it, and its page in the docs is made from it.
func Params() []node.Param {
	return []node.Param{
		sandboxParams(),
		executeCommandParams(),
		javaScriptParams("expressions", "one expression", 5, 256),
		javaScriptParams("code", "one run of a Code node", 30, 512),
		memoryParams(),
		{Name: "vars", Kind: node.Map, Of: &node.Param{Kind: node.String}, Doc: "What workflows read as `$vars`. Each value is text."},
		envParams(),
		budgetParams(),
		notifyParams(),
		{
			Name: "publicUrl", Kind: node.String, Default: "http://127.0.0.1:5757", Check: checkWebhook,
			Doc: "The address at which others reach the server. [`$execution.resumeUrl`](n8n.md#waiting-for-a-request) begins with it.",
		},
		restrictedParams(),
		n8nParams(),
		retentionParams(),
	}
}

func section(name string, fields ...node.Param) node.Param {
	return node.Param{Name: name, Kind: node.Object, Fields: fields}
}

func toggle(name string, byDefault bool, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Boolean, Default: byDefault, Doc: doc}
}

// textList describes a list of strings. Each must pass check, unless that is nil.
func textList(name string, check func(string) error, doc string) node.Param {
	element := &node.Param{Kind: node.String}
	if check != nil {
		element.Check = func(v any) error { return check(v.(string)) }
	}
	return node.Param{Name: name, Kind: node.List, Of: element, Doc: doc}
}

func sandboxParams() node.Param {
	return section("sandbox",
		toggle("allowUnsandboxed", true, "Let steps have the level `none`."),
		toggle("requireCgroup", false, "Refuse a step whose limits no cgroup would enforce."),
		textList("mountRoots", checkAbsolutePath, "If set, the only folders that mounts and agents' working directories may be in."),
		node.Param{
			Name: "workspaceQuotaMB", Kind: node.Integer, Default: value.Int(51200), Max: 1e9,
			Doc: "How large a workspace may grow, in MiB, before [its step is stopped](sandbox.md#disk-space). 0 means no limit.",
		},
	)
}

func executeCommandParams() node.Param {
	return section("executeCommand",
		node.Param{
			Name: "sandbox", Kind: node.String, Choices: sandbox.Levels(), Default: string(sandbox.Standard),
			Doc: "The [level](sandbox.md#levels) of that node's lines. `none` switches the sandbox off.",
		},
		textList("mounts", checkMountPath, "Further folders for them, as for `--mount`."),
	)
}

func javaScriptParams(name, subject string, seconds, megabytes int) node.Param {
	return section(name,
		node.Param{
			Name: "timeoutSeconds", Kind: node.Number, Default: value.Int(seconds), Min: 0.01, Max: 86400,
			Doc: "How long " + subject + " may run.",
		},
		node.Param{
			Name: "maxMemoryMB", Kind: node.Integer, Default: value.Int(megabytes), Min: 8, Max: 1 << 16,
			Doc: "The memory of its JavaScript runtime, in MiB.",
		},
	)
}

func memoryParams() node.Param {
	return section("memory",
		node.Param{
			Name: "stepItems", Kind: node.Integer, Default: value.Int(1_000_000), Min: 1, Max: 1e9,
			Doc: "How many items one step may give.",
		},
		node.Param{
			Name: "executionMB", Kind: node.Integer, Default: value.Int(1024), Min: 1, Max: 1e9,
			Doc: "The [memory](workflows.md#memory), in MiB, for the items of one execution with its sub-workflows.",
		},
		node.Param{
			Name: "totalMB", Kind: node.Integer, Min: memory.MinTotal >> 20, Max: 1e9,
			Doc: "The same for all that run in one process. Their JavaScript may take 1.5 times as much besides. " +
				"The default is a fifth of the memory that the process may use.",
		},
	)
}

func envParams() node.Param {
	return section("env",
		textList("allow", checkVariableName,
			"The variables of nightherd's environment that workflows may read as `$env`. Execute Command's lines get them too."),
		textList("secret", checkVariableName, "More of them, whose values are masked wherever people or models would see them."),
	)
}

func n8nParams() node.Param {
	return section("n8n", node.Param{
		Name: "useSubscription", Kind: node.Boolean, Default: false,
		Doc: "Let the steps that n8n sends to this server spend [your subscription](logins.md#a-subscription-is-personal). " +
			"Set it only if nobody but you edits workflows in that n8n.",
	})
}

func retentionParams() node.Param {
	return section("retention",
		node.Param{
			Name: "days", Kind: node.Number, Default: value.Int(30), Max: 36500,
			Doc: "How long an execution is [kept](durability.md#retention) after it has ended.",
		},
		node.Param{
			Name: "maxMB", Kind: node.Number, Default: value.Int(10240), Max: 1e9,
			Doc: "How large the state folder may grow, in MiB, before the oldest of those are deleted.",
		},
		node.Param{
			Name: "conversationDays", Kind: node.Number, Min: 0.001, Max: 36500,
			Doc: "How long an agent's conversation is kept after its last turn. The default is for good.",
		},
	)
}

func checkAbsolutePath(path string) error {
	if !filepath.IsAbs(path) {
		return errors.New("expected an absolute path")
	}
	return nil
}

func checkMountPath(path string) error {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		return errors.New("expected a path that starts with / or ~")
	}
	return nil
}

func checkVariableName(name string) error {
	if name == "" || strings.ContainsAny(name, "=*$, ") {
		return errors.New("expected the name of one variable, such as REPO_URL")
	}
	opens := map[string]string{KeyVariable: "every credential", TokenVariable: "the API", DatabaseVariable: "the database"}
	if what, isOurs := opens[name]; isOurs {
		return fmt.Errorf("it opens %s, so no workflow may read it", what)
	}
	return nil
}
