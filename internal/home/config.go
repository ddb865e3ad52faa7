package home

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/document"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Config is what the operator has settled, with defaults for the rest.
type Config struct {
	Policy            sandbox.Policy
	Expressions, Code js.Limits
}

// ConfigParams describes the configuration file.
func ConfigParams() []node.Param {
	limits := func(name, what string, seconds, megabytes int) node.Param {
		return node.Param{Name: name, Kind: node.Object, Fields: []node.Param{
			{Name: "timeoutSeconds", Kind: node.Number, Default: value.Int(seconds), Min: 0.01, Max: 86400, Doc: "How long " + what + " may run."},
			{Name: "maxMemoryMB", Kind: node.Integer, Default: value.Int(megabytes), Min: 8, Max: 1 << 16, Doc: "The memory of its JavaScript runtime, in MiB."},
		}}
	}
	return []node.Param{
		{Name: "sandbox", Kind: node.Object, Fields: []node.Param{
			{Name: "allowUnsandboxed", Kind: node.Boolean, Default: true, Doc: "Let steps have the level `none`."},
			{Name: "requireCgroup", Kind: node.Boolean, Default: false, Doc: "Refuse a step whose limits no cgroup would enforce."},
			{Name: "mountRoots", Kind: node.List, Doc: "If set, the only folders that mounts and agents' working directories may be in.",
				Of: &node.Param{Kind: node.String, Check: func(v any) error {
					if !filepath.IsAbs(v.(string)) {
						return errors.New("expected an absolute path")
					}
					return nil
				}}},
		}},
		limits("expressions", "one expression", 5, 256),
		limits("code", "one run of a Code node", 30, 512),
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
		Hidden: []string{string(d), path, d.join("key")},
	}}
	if usual, err := Default(); err == nil && usual != d {
		c.Policy.Hidden = append(c.Policy.Hidden, string(usual))
	}
	return c, errors.Join(errs...)
}
