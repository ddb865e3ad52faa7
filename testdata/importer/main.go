// Command importer is a program in a module of its own. Its argument says what it does.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"
	"time"

	_ "example.com/importer/needy"
	_ "example.com/importer/noisy"
	"github.com/nightherd-dev/nightherd"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// effect adds its item to the file "effects". On its first attempt, the second item kills the program.
var effect = nightherd.NodeType{Name: "effect", Run: func(_ context.Context, call *nightherd.Call) (any, error) {
	if string(call.Item) == `{"n":2}` && call.Attempt == 1 {
		fmt.Println(call.Execution)
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Hour)
	}
	f := must(os.OpenFile("effects", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer f.Close()
	_, err := f.Write(call.Item)
	return nil, err
}}

func main() {
	ctx, environment := context.Background(), os.Environ()
	runner := must(nightherd.Open(ctx, nightherd.Options{Restricted: os.Args[1] == "restricted", Types: []nightherd.NodeType{effect}}))
	defer runner.Close()

	switch os.Args[1] {
	case "command":
		r := must(runner.RunCommand(ctx, nightherd.Command{Program: "sh", Args: []string{"-c", "echo $NEEDY out"}, Sandbox: nightherd.SandboxLevel(os.Args[2])}))
		fmt.Printf("%s %q %q\n", r.Sandbox.Level, r.Stdout, r.Stderr)
	case "agent":
		r := must(runner.RunAgent(ctx, nightherd.Agent{CLI: os.Args[2], Prompt: "Do it.", Credential: os.Args[2], Sandbox: "strict"}))
		fmt.Println(r.Output)
	case "restricted":
		code := nightherd.Node{Type: "code", Params: nightherd.Params{"jsCode": "return [{n: 6 * 7}]"}}
		var result struct{ N int }
		must(0, must(must(runner.Build(ctx, nightherd.Graph{Nodes: []nightherd.Node{code}})).Run(ctx, nil)).Decode(&result))
		fmt.Println(result.N)
	case "crash":
		w := must(runner.Build(ctx, nightherd.Graph{Nodes: []nightherd.Node{{Type: "effect"}}}))
		must(w.Run(ctx, []map[string]int{{"n": 1}, {"n": 2}}))
	case "resume":
		must(runner.Resume(ctx, os.Args[2]))
	case "linger":
		here := []nightherd.Mount{{Source: ".", Writable: true}}
		must(runner.RunCommand(ctx, nightherd.Command{Program: "sh", Args: []string{"-c", "touch began; sleep 1000"}, Mounts: here}))
	}
	if !slices.Equal(environment, os.Environ()) {
		log.Fatal("the environment has changed")
	}
}
