package command

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// describeOutcome returns CLI Execute's item, and warns of what the person watching should know.
func describeOutcome(call *node.Call, o *outcome, format string) (*value.Object, error) {
	memorySource := "process"
	if o.MemoryFromCgroup {
		memorySource = "cgroup"
	}
	reason := killReason(o.Result)
	json := value.NewObject(
		"exitCode", value.Int(o.ExitCode),
		"stdout", o.stdout.Text,
		"stderr", o.stderr.Text,
		"killed", reason != "",
		"killReason", reason,
		"duration", value.Int(o.Duration.Milliseconds()),
		"cpuTime", value.Int(o.CPUTime.Milliseconds()),
		"maxMemory", value.Int(o.MaxMemory),
		"maxMemorySource", memorySource,
		"limitHit", o.Limit,
		"refusedHosts", value.Strings(o.Refused),
		"sandbox", isolation.Report(call, o.Result),
	)
	noteTruncation(call, json, "stdout", o.stdout)
	noteTruncation(call, json, "stderr", o.stderr)
	switch parsed, err := parseOutput(call.Memory, o.stdout, format); {
	case err == nil:
		json.Set("stdout", parsed)
	case memory.IsLimit(err):
		return nil, err
	default:
		json.Set("stdoutParseError", err.Error())
		call.Warn("stdout stays text, since it is not JSON: %v", err)
	}
	if o.ExitCode != 0 {
		call.Warn("the command ended with exit code %d%s", o.ExitCode, causeSuffix(o.Result, call.Redactor.Text(o.stderr.Text)))
	}
	return json, nil
}

func killReason(result *sandbox.Result) string {
	switch {
	case result.TimedOut:
		return "timeout"
	case result.Signal != 0:
		return fmt.Sprintf("signal %d", result.Signal)
	}
	return ""
}

// causeSuffix returns a colon and the reason why a command failed, or "" if it gave none.
func causeSuffix(result *sandbox.Result, stderr string) string {
	const maxLength = 200
	line := errorLine(stderr)
	switch {
	case result.TimedOut:
		return ": it timed out"
	case result.Limit != "":
		return ": it ran into its limit on " + result.Limit
	case line != "":
		return ": " + line[:min(len(line), maxLength)]
	}
	return ""
}

// errorLine returns the last line that is marked as an error, since advice may follow it. If there
// is none, it returns the last line.
func errorLine(stderr string) string {
	stderr = strings.TrimSpace(stderr)
	found := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	for line := range strings.Lines(stderr) {
		if strings.HasPrefix(line, "error: ") || strings.HasPrefix(line, "fatal: ") {
			found = strings.TrimSpace(line)
		}
	}
	return found
}

func noteTruncation(call *node.Call, json *value.Object, stream string, out capture.Output) {
	if !out.Cut {
		return
	}
	call.Warn("%s is larger than %d MiB, so the item holds only its start; all of it is in %s", stream, capture.MaxWhole>>20, out.File)
	json.Set(stream+"Truncated", true)
	json.Set(stream+"Bytes", value.Int(out.Bytes))
	json.Set(stream+"File", out.File)
}

// parseOutput fails if the account has no room for the result.
func parseOutput(account *memory.Account, out capture.Output, format string) (any, error) {
	parsing := account.Part()
	defer parsing.Release()
	switch {
	case format == "json" && out.Cut:
		return nil, fmt.Errorf("it is larger than %d MiB", capture.MaxWhole>>20)
	case format == "json":
		if err := parsing.TakeIfLarge(value.ParsedSize(out.Text)); err != nil {
			return nil, out.Refuse(err)
		}
		return value.Parse(strings.TrimPrefix(out.Text, "\uFEFF"))
	case format == "lines":
		if err := parsing.TakeIfLarge(int64(strings.Count(out.Text, "\n")) * value.Size("", 0)); err != nil {
			return nil, out.Refuse(err)
		}
		lines := []any{}
		for line := range strings.Lines(out.Text) {
			lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		}
		return lines, nil
	}
	return out.Text, nil
}
