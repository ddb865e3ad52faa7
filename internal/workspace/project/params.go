package project

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Params describes the keys. The file is checked against it, and its JSON Schema and its table in the docs are made from it.
func Params() []node.Param { return slices.Concat(ordinaryParams(), wideningParams()) }

func ordinaryParams() []node.Param {
	return []node.Param{
		{
			Name: "setup", Kind: node.String, Check: checkText,
			Doc: "A line for `sh` that installs and builds what the check needs. It runs before the agent, and before each check.",
		},
		{
			Name: "verify", Kind: node.String, Check: checkText,
			Doc: "The check: a line for `sh` that exits with 0 if the work is done. Flag: `--verify`.",
		},
		{
			Name: "services", Kind: node.List, Of: &node.Param{Kind: node.Object, Fields: serviceParams()},
			Doc: "Servers to start, in this order, in each sandbox of the check and of the agent.",
		},
		{
			Name: "env", Kind: node.Map, Of: &node.Param{Kind: node.String, Check: checkText}, Check: checkVariables,
			Doc: "Variables for all of those. A value is taken as it is written. Flag: `--env NAME=VALUE`.",
		},
		textList("protect", CheckPattern, "Patterns for files that a change must not touch. Flag: `--protect`."),
		textList("tests", CheckPattern, "Patterns for further files that count as tests."),
		{Name: "allow_test_edits", Kind: node.Boolean, Doc: "Accept a pass that depends on edits to tests. Flag: `--allow-test-edits`."},
		textList("allow_edits_to", CheckPattern, "Accept that only for these files or tests. Flag: `--allow-test-edits=PATTERN`."),
		textList("allow_failing", checkTestName, "Patterns for tests that fail already, and may go on failing. Flag: `--allow-failing`."),
		{Name: "require_proof", Kind: node.Boolean, Doc: "Refuse a change unless something fails without it. Flag: `--require-proof`."},
		textList("junit", CheckPattern, "Patterns for JUnit XML files that the check writes in no usual place. Flag: `--junit`."),
		{
			Name: "check_timeout", Kind: node.String, Check: checkTimeout,
			Doc: "The time for each run of the check or of `setup`, such as `2h`. The default is `30m`. Flag: `--check-timeout`.",
		},
		{Name: "no_hooks", Kind: node.Boolean, Doc: "Leave your git hooks out of the check. Flag: `--no-hooks`."},
		{Name: "run_anyway", Kind: node.Boolean, Doc: "Start the agent even if the check seems unable to pass. Flag: `--run-anyway`."},
	}
}

// wideningParams describes the keys that give a sandbox more of the host.
func wideningParams() []node.Param {
	port := portParam("", "")
	return []node.Param{
		textList("include", CheckPattern, "Patterns for ignored files to show, such as `.env`. Flag: `--include`."),
		textList("pass_env", CheckVariable, "The names of your own variables to pass on. Flag: `--env NAME`."),
		{Name: "allow_packages", Kind: node.Boolean, Doc: "Allow downloads from your package sources. Flag: `--allow-packages`."},
		textList("allow_hosts", checkHost, "Further hosts to reach, with `:port` if that is not 80 or 443. Flag: `--allow-host`."),
		{Name: "ports", Kind: node.List, Of: &port, Doc: "Ports of your own `localhost` to reach. Flag: `--allow-host localhost:PORT`."},
		textList("mounts", checkPath, "Files and folders outside the repository to show, read-only. Flag: `--mount`."),
		textList("programs", checkPath, "Further programs to show, by name or by path. Flag: `--program`."),
		{
			Name: "max_memory_mb", Kind: node.Integer, Min: 8, Max: 1 << 24,
			Doc: "Memory for each sandbox, in MiB. The default is 4096.",
		},
	}
}

func serviceParams() []node.Param {
	return []node.Param{
		{Name: "run", Kind: node.String, Required: true, Check: checkText, Doc: "The line that starts it."},
		portParam("port", "It is ready once it listens on this TCP port."),
		{Name: "ready", Kind: node.String, Check: checkText, Doc: "It is ready only once this line passes too."},
		{Name: "init", Kind: node.String, Check: checkText, Doc: "A line to run once it is ready, such as one that creates the tables."},
		{
			Name: "timeout_seconds", Kind: node.Integer, Default: value.Int(60), Min: 1, Max: 3600,
			Doc: "How long it may take to become ready.",
		},
	}
}

// portParam leaves out the ports below 1024, on which nothing in a sandbox can listen.
func portParam(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Integer, Min: 1024, Max: 65535, Doc: doc}
}

func textList(name string, check func(string) error, doc string) node.Param {
	element := &node.Param{Kind: node.String, Check: func(v any) error { return check(v.(string)) }}
	return node.Param{Name: name, Kind: node.List, Of: element, Doc: doc}
}

// CheckPattern refuses what is not a pattern for files.
func CheckPattern(pattern string) error {
	if strings.Trim(pattern, "./ ") == "" || pattern[0] == '!' || !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a pattern such as *.lock or docs/**", pattern)
	}
	return nil
}

func checkTestName(pattern string) error {
	if strings.TrimSpace(pattern) == "" {
		return fmt.Errorf("%q is not the name of a test, or a pattern such as 'test_net*'", pattern)
	}
	return nil
}

func checkHost(host string) error {
	_, err := egress.ParseRule(host)
	return err
}

func checkPath(path string) error {
	if strings.TrimSpace(path) == "" {
		return errors.New("it is empty")
	}
	return checkText(path)
}

func checkText(text any) error {
	if strings.ContainsRune(text.(string), 0) {
		return errors.New("it holds a NUL character, which no program can be given")
	}
	return nil
}

func checkTimeout(text any) error {
	if timeout := parseTimeout(text.(string)); timeout <= 0 || timeout > 30*24*time.Hour {
		return fmt.Errorf("%q is not a time of up to 30 days, such as 90s, 45m or 2h", text)
	}
	return nil
}

// parseTimeout takes a bare number as seconds. It returns 0 for what it cannot read.
func parseTimeout(text string) time.Duration {
	if _, isNumber := value.ParseNumber(text); isNumber {
		text += "s"
	}
	timeout, _ := time.ParseDuration(text)
	return timeout
}

func checkVariables(env any) error {
	for name := range env.(*value.Object).All() {
		if err := CheckVariable(name); err != nil {
			return err
		}
	}
	return nil
}

// CheckVariable refuses the name of a variable that a project cannot set.
func CheckVariable(name string) error {
	switch {
	case !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name):
		return fmt.Errorf("%q is not the name of a variable, such as DATABASE_URL", name)
	case name == "PATH":
		return errors.New(`the sandbox has your PATH; to add to it, begin the line with: export PATH="$PWD/bin:$PATH";`)
	case name == "HOME":
		return errors.New("the sandbox has a HOME of its own; show a part of yours with mounts")
	case slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}, strings.ToUpper(name)):
		return fmt.Errorf("%s leads to the sandbox's own proxy, which uses yours; name the hosts in allow_hosts", name)
	case strings.HasPrefix(name, "NIGHTHERD_"):
		return fmt.Errorf("%s is one of nightherd's own variables, which no step may have", name)
	}
	return nil
}

// CheckKey returns the first mistake in the value of one key, without the key's name.
func CheckKey(name string, v any) (mistake error) {
	node.Conform(Params(), value.NewObject(name, v), func(_ string, err error) { mistake = cmp.Or(mistake, err) })
	return mistake
}

// FlagOf returns the flag that gives a key, or "" if there is none.
func FlagOf(name string) string {
	for _, p := range Params() {
		if flag := regexp.MustCompile("Flag: `(--[a-z-]+)").FindStringSubmatch(p.Doc); flag != nil && p.Name == name {
			return flag[1]
		}
	}
	return ""
}
