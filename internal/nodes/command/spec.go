package command

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func level(args node.Args) sandbox.Level {
	if args.Get("sandboxEnabled") == false {
		return sandbox.None
	}
	return sandbox.Level(args.String("isolationLevel"))
}

func network(args node.Args) sandbox.Network {
	if args.Has("networkAccess") {
		return sandbox.Network(args.String("networkAccess"))
	}
	if level(args).AtLeast(sandbox.Strict) {
		return sandbox.Isolated
	}
	return sandbox.Host
}

// workDir returns the working directory, or "" for the default. A ~ means the HOME that the command has.
func workDir(args node.Args) (string, error) {
	given := args.String("workDir")
	switch {
	case !args.Has("workDir"):
		return "", nil
	case given != "~" && !strings.HasPrefix(given, "~/"):
		return filepath.Clean(given), nil
	case level(args) == sandbox.None:
		return isolation.HostPath(given)
	}
	return filepath.Join(sandbox.Home, given[1:]), nil
}

// newSpec describes one run of CLI Execute. The constants are the node's parameters with no
// expression evaluated.
func newSpec(args, constants node.Args) (sandbox.Spec, error) {
	if err := node.Recheck(check, args); err != nil {
		return sandbox.Spec{}, err
	}
	dir, err := workDir(args)
	if err != nil {
		return sandbox.Spec{}, err
	}
	mounts, err := isolation.Mounts(args, "additionalMounts")
	if err != nil {
		return sandbox.Spec{}, err
	}
	spec := sandbox.Spec{
		Dir:        dir,
		Mounts:     mounts,
		Env:        isolation.Env(args),
		Level:      level(args),
		Limits:     limits.Read(args, level(args)),
		Timeout:    isolation.Timeout(args, "timeout"),
		Network:    network(args),
		AllowHosts: isolation.Hosts(args, "allowHosts"),
	}
	for _, port := range args.List("loopbackPorts") {
		spec.Ports = append(spec.Ports, int(port.(value.Number).Float()))
	}

	line := commandLine(args)
	spec.Programs = shell.Analyze(line).Programs
	// An argument from an expression may be untrusted, and so must not name a file into view.
	written := shell.Line{Pieces: line.Pieces, Args: literalPieces(constants.Strings("args"))}
	hideEnvFiles(&spec, shell.Analyze(written))

	arguments := args.Strings("args")
	if !args.Bool("shell") {
		spec.Args = append([]string{expr.Readable(args.Parts("command").ReadableValue())}, arguments...)
		return spec, nil
	}
	script, err := shell.Build(line.Pieces, len(arguments) > 0)
	if err != nil {
		return sandbox.Spec{}, fmt.Errorf("parameters.command: %w", err)
	}
	maps.Copy(spec.Env, script.Env)
	spec.Args = append([]string{"/bin/sh", "-c", "--", script.Line, "sh"}, arguments...)
	return spec, nil
}
