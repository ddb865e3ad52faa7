// Command n8n records what real n8n makes of each DIR/NAME/workflow.json, for the
// test that nightherd gives the same answers. It writes two files beside it:
//
//	expected.json  the status, the items of every run of every node, and their files
//	detail.json    the order of the runs and n8n's error, for a person to read
//
// A workflow starts at its manual trigger, in an empty working folder. It may use the
// servers of standin.World, and any credential that the World provides. n8n runs
// with no network but a loopback, and with nothing of the developer's environment.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/n8n"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func main() {
	install := flag.String("n8n", "", "the `folder` that install.sh prints")
	only := flag.String("only", "", "a `regexp` for the names of the cases")
	check := flag.Bool("check", false, "compare with expected.json, and write nothing")
	flag.Parse()
	if *install == "" || flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: n8n -n8n FOLDER [-only REGEXP] [-check] DIR")
		os.Exit(2)
	}
	testenv.Enter(false)
	if err := run(*install, flag.Arg(0), *only, *check); err != nil {
		fmt.Fprintln(os.Stderr, "n8n:", err)
		os.Exit(1)
	}
}

func run(install, dir, only string, check bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cases, err := findCases(dir, only)
	if err != nil {
		return err
	}
	scratch := os.Getenv("HOME") // testenv has made this folder, and removes it afterwards.
	world, err := standin.StartWorld(filepath.Join(scratch, "world"))
	if err != nil {
		return err
	}
	defer world.Close()
	server, err := n8n.Start(ctx, install, scratch)
	if err != nil {
		return err
	}
	defer server.Stop()
	if err := server.AddCredentials(ctx, world.Credentials()); err != nil {
		return err
	}
	return runCases(ctx, server, cases, check)
}

// findCases returns the folders in dir whose names match the regular expression only.
func findCases(dir, only string) ([]string, error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var cases []string
	for _, entry := range entries {
		if entry.IsDir() && pattern.MatchString(entry.Name()) {
			cases = append(cases, filepath.Join(dir, entry.Name()))
		}
	}
	if len(cases) == 0 {
		return nil, errors.New("no case matches")
	}
	return cases, nil
}

// runCases goes on after a case has failed, and prints each failure.
func runCases(ctx context.Context, server *n8n.Server, cases []string, check bool) error {
	failed := 0
	for _, dir := range cases {
		err := runCase(ctx, server, dir, check)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failed++
			fmt.Printf("%s: %v\n", filepath.Base(dir), err)
		}
	}
	fmt.Printf("%d of %d cases done\n", len(cases)-failed, len(cases))
	if failed > 0 {
		return fmt.Errorf("%d failed", failed)
	}
	return nil
}

// runCase runs one workflow in n8n and records the result. With check, it compares the result with
// the recorded one instead.
func runCase(ctx context.Context, server *n8n.Server, dir string, check bool) error {
	text, err := os.ReadFile(filepath.Join(dir, "workflow.json"))
	if err != nil {
		return err
	}
	workflow, err := value.AsObject(string(text))
	if err != nil {
		return err
	}
	if err := emptyFolder(server.Work); err != nil {
		return err
	}
	execution, err := server.Execute(ctx, workflow)
	if err != nil {
		return err
	}
	result, err := server.Full(ctx, execution)
	if err != nil {
		return err
	}
	expectedFile := filepath.Join(dir, "expected.json")
	if check {
		return compareWithFile(expectedFile, result)
	}
	if err := writeJSON(expectedFile, result); err != nil {
		return err
	}
	return writeJSON(filepath.Join(dir, "detail.json"), execution.Detail())
}

// emptyFolder removes what is in a folder. The folder itself stays, since n8n is running in it.
func emptyFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(file string, v any) error {
	var text strings.Builder
	if err := value.Write(&text, v); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text.String()), 0o644)
}

// compareWithFile fails unless a value equals the JSON in a file. The order of keys does not count.
func compareWithFile(file string, v any) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var recorded, now any
	if err := json.Unmarshal(text, &recorded); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(value.JSON(v)), &now); err != nil {
		return err
	}
	if diff := cmp.Diff(recorded, now); diff != "" {
		return fmt.Errorf("it differs (-recorded +now):\n%s", diff)
	}
	return nil
}
