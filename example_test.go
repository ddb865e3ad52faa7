package nightherd_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd"
)

// An agent works until a check passes, three times at most.
func Example() {
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	repo, _ := os.MkdirTemp("", "repo")
	defer os.RemoveAll(repo)

	fix := nightherd.Agent{
		CLI:          "claude",
		SystemPrompt: "Keep changes small.",
		Dir:          repo,
		Timeout:      15 * time.Minute,
		Params:       nightherd.Params{"prompt": nightherd.Expr("Fix what the linter reports. {{ $json.stderr ?? '' }}")},
	}
	lint := nightherd.Command{Program: "grep", Args: []string{"fixed", "lint.txt"}, Mounts: []nightherd.Mount{{Source: repo}}}
	workflow, err := runner.Build(ctx, nightherd.Graph{
		Name: "lint",
		Nodes: []nightherd.Node{
			fix.Node("fix"),
			lint.Node("lint"),
			nightherd.If("again", "{{ $json.exitCode !== 0 && $runIndex < 2 }}"),
		},
		Edges: []nightherd.Edge{{From: "fix", To: "lint"}, {From: "lint", To: "again"}, {From: "again", Output: 0, To: "fix"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	execution, err := workflow.Run(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}

	var turn nightherd.AgentResult
	var check nightherd.CommandResult
	if err := errors.Join(execution.DecodeNode("fix", &turn), execution.DecodeNode("lint", &check)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Output, "The linter exits with", check.ExitCode)
	// Output: Fixed one issue. The linter exits with 0
}

func ExampleRunner_RunAgent() {
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	repo, _ := os.MkdirTemp("", "repo")
	defer os.RemoveAll(repo)

	result, err := runner.RunAgent(ctx, nightherd.Agent{CLI: "claude", Prompt: "Fix what the linter reports.", Dir: repo})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Output)
	fmt.Println(result.Usage.Total, "tokens, at the level", result.Sandbox.Level)
	// Output:
	// Fixed one issue.
	// 240 tokens, at the level standard
}

func ExampleRunner_RunCommand() {
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	result, err := runner.RunCommand(ctx, nightherd.Command{Program: "echo", Args: []string{"{{ $json.x }} is data"}, Sandbox: "strict"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Stdout)
	fmt.Println(result.ExitCode, result.Sandbox.Network)
	// Output:
	// {{ $json.x }} is data
	// 0 isolated
}

func ExampleRunner_Load() {
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	workflow, err := runner.Load(ctx, "testdata/greet.yaml")
	if err != nil {
		log.Fatal(err)
	}
	type person struct {
		Name string `json:"name"`
	}
	execution, err := workflow.Run(ctx, []person{{"Ada"}, {"Grace"}})
	if err != nil {
		log.Fatal(err)
	}
	var greetings []struct{ Stdout string }
	if err := execution.Decode(&greetings); err != nil {
		log.Fatal(err)
	}
	fmt.Println(greetings)
	// Output: [{Hello, Ada} {Hello, Grace}]
}

func ExampleNodeType() {
	words := nightherd.NodeType{
		Name:   "words",
		Params: []string{"text"},
		Run: func(_ context.Context, call *nightherd.Call) (any, error) {
			var params struct{ Text string }
			if err := json.Unmarshal(call.Params, &params); err != nil {
				return nil, err
			}
			return map[string]int{"count": len(strings.Fields(params.Text))}, nil
		},
	}
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{Types: []nightherd.NodeType{words}})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	workflow, err := runner.Build(ctx, nightherd.Graph{Nodes: []nightherd.Node{
		nightherd.Command{Program: "seq", Args: []string{"3"}}.Node("list"),
		{Type: "words", Params: nightherd.Params{"text": nightherd.Expr("{{ $json.stdout }}")}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	execution, err := workflow.Run(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	var result struct{ Count int }
	if err := execution.Decode(&result); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Count)
	// Output: 3
}

func ExampleWithEvents() {
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	ctx = nightherd.WithEvents(ctx, func(e nightherd.Event) {
		fmt.Printf("%s %s %q\n", e.Node, e.Kind, e.Text)
	})
	if _, err := runner.RunCommand(ctx, nightherd.Command{Program: "false"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// command started ""
	// command warning "the command ended with exit code 1"
	// command finished ""
}

func ExampleRunner_Resume() {
	ctx := context.Background()
	runner, err := nightherd.Open(ctx, nightherd.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	workflow, err := runner.Build(ctx, nightherd.Graph{Nodes: []nightherd.Node{
		{Type: "approval", Params: nightherd.Params{"message": "Deploy?"}},
		nightherd.Command{Program: "echo", Args: []string{"deployed"}}.Node("deploy"),
	}})
	if err != nil {
		log.Fatal(err)
	}

	// Someone may also decide with `nightherd approve`, or on the web page.
	ask := func(id string, question error) {
		fmt.Println(question)
		if err := runner.Decide(ctx, id, nightherd.Decision{Approved: true}); err != nil {
			log.Fatal(err)
		}
	}
	execution, err := workflow.Run(ctx, nil)
	for errors.Is(err, nightherd.ErrWaiting) {
		ask(execution.ID, err)
		execution, err = runner.Resume(ctx, execution.ID)
	}
	if err != nil {
		log.Fatal(err)
	}
	var result nightherd.CommandResult
	if err := execution.Decode(&result); err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Stdout)
	// Output:
	// waiting for approval: Deploy?
	// deployed
}
