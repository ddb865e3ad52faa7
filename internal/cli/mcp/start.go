package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// The tools that start work run nightherd's own commands with --detach. The flags in this file are
// therefore all that a client can ask for. Each is given as one word, so that no value can become another flag.

type checkArguments struct {
	Verify string `json:"verify,omitempty" jsonschema:"A shell line that passes once the work is done. The default is the project's own tests."`
}

type workArguments struct {
	checkArguments
	Agent     string  `json:"agent,omitempty" jsonschema:"The agent's CLI, such as claude or codex. The default is one that is signed in."`
	From      string  `json:"from,omitempty" jsonschema:"The branch, tag or commit to start from. The default is HEAD."`
	BudgetUSD float64 `json:"budget_usd,omitempty" jsonschema:"The most to spend, in US dollars."`
}

type fixArguments struct {
	Task string `json:"task" jsonschema:"What is to be done. The agent knows nothing of your conversation, so say all that it needs."`
	workArguments
}

type nightArguments struct {
	Tasks []string `json:"tasks" jsonschema:"Each says in full what is to be done, or is the URL of an issue."`
	workArguments
	Jobs    int    `json:"jobs,omitempty" jsonschema:"How many tasks run at once."`
	Until   string `json:"until,omitempty" jsonschema:"The time of day after which no turn starts, such as 07:00."`
	InOrder bool   `json:"in_order,omitempty" jsonschema:"Start each task from the last one that has passed."`
	Combine bool   `json:"combine,omitempty" jsonschema:"Also make one branch of all the changes that pass together."`
}

type verifyArguments struct {
	Ref  string `json:"ref,omitempty" jsonschema:"The branch or commit. The default is the working tree, with its uncommitted changes."`
	Base string `json:"base,omitempty" jsonschema:"The branch to compare with. The default is the main one."`
	checkArguments
}

// started is the answer of a tool that starts work.
type started struct {
	ID string `json:"id"`
}

// flags collects those that have a value.
type flags []string

func (f *flags) add(name, text string) {
	if text != "" {
		*f = append(*f, "--"+name+"="+text)
	}
}

func (a checkArguments) addTo(f *flags) error {
	script, err := shell.Build([]shell.Piece{{Text: a.Verify}}, false)
	if err != nil {
		return fmt.Errorf("verify: %w", err)
	}
	// The sandbox shows a program that the check's line names, wherever that is.
	for _, program := range script.Programs {
		if !filepath.IsLocal(program) || strings.HasPrefix(program, "~") {
			return fmt.Errorf("verify: name %s as it is on PATH, or by a path within the repository", program)
		}
	}
	f.add("verify", a.Verify)
	return nil
}

func (s *Server) workFlags(a workArguments) (flags, error) {
	if a.BudgetUSD < 0 {
		return nil, errors.New("budget_usd: expected a number above 0")
	}
	if s.BudgetUSD > 0 && a.BudgetUSD > s.BudgetUSD {
		return nil, fmt.Errorf("budget_usd: the user allows at most %v", s.BudgetUSD)
	}
	if strings.Contains(a.Agent, ",") {
		return nil, errors.New("agent: name one")
	}
	var f flags
	if budget := cmp.Or(a.BudgetUSD, s.BudgetUSD); budget > 0 {
		f.add("budget", strconv.FormatFloat(budget, 'f', -1, 64))
	}
	for _, name := range s.Credentials {
		f.add("credential", name)
	}
	f.add("agent", a.Agent)
	f.add("from", a.From)
	err := a.addTo(&f)
	return f, err
}

func (s *Server) startFix(ctx context.Context, a fixArguments) (started, error) {
	f, err := s.workFlags(a.workArguments)
	if err != nil {
		return started{}, err
	}
	return s.detach(ctx, "fix", "", append(f, "--", a.Task))
}

func (s *Server) startNight(ctx context.Context, a nightArguments) (started, error) {
	f, err := s.workFlags(a.workArguments)
	if err != nil {
		return started{}, err
	}
	if len(a.Tasks) == 0 || slices.ContainsFunc(a.Tasks, func(task string) bool { return strings.TrimSpace(task) == "" }) {
		return started{}, errors.New("tasks: give at least one, and none that is empty")
	}
	f.add("tasks", "-")
	f.add("until", a.Until)
	f.add("in-order", strconv.FormatBool(a.InOrder))
	f.add("combine", strconv.FormatBool(a.Combine))
	if a.Jobs != 0 {
		f.add("jobs", strconv.Itoa(a.Jobs))
	}
	return s.detach(ctx, "fix", taskList(a.Tasks), f)
}

// taskList returns the tasks as a list in Markdown. Each gets an empty box, so that none is taken for a ticked one.
func taskList(tasks []string) string {
	var list strings.Builder
	indent := strings.NewReplacer("\r\n", "\n  ", "\r", "\n  ", "\n", "\n  ")
	for _, task := range tasks {
		list.WriteString("- [ ] " + indent.Replace(strings.TrimSpace(task)) + "\n")
	}
	return list.String()
}

func (s *Server) verifyBranch(ctx context.Context, a verifyArguments) (started, error) {
	var f flags
	f.add("base", a.Base)
	if err := a.addTo(&f); err != nil {
		return started{}, err
	}
	return s.detach(ctx, "verify", "", append(f, "--", a.Ref))
}

func (s *Server) detach(ctx context.Context, command, stdin string, args []string) (started, error) {
	var answer started
	output, err := s.Command(ctx, stdin, append([]string{command, "--detach", "--json", "--repo=" + s.Repository}, args...)...)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal([]byte(output), &answer)
	return answer, err
}
