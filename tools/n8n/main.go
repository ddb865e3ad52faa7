// Command n8n records what real n8n makes of each DIR/NAME/workflow.json, for the
// test that nightherd gives the same answers. It writes two files beside it:
//
//	expected.json  the status, the items of every run of every node, and their files
//	detail.json    the order of the runs and n8n's error, for a person to read
//
// A workflow starts at its manual trigger, in an empty working folder. It may use the
// servers of standin.World, and name a credential of any type that it has. n8n runs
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
	if flag.Parse(); *install == "" || flag.NArg() != 1 {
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
	scratch := os.Getenv("HOME") // testenv's, which it removes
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

	failed := 0
	for _, dir := range cases {
		if err := runCase(ctx, server, dir, check); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failed++
			fmt.Printf("%s: %v\n", filepath.Base(dir), err)
		}
	}
	if fmt.Printf("%d of %d cases done\n", len(cases)-failed, len(cases)); failed > 0 {
		return fmt.Errorf("%d failed", failed)
	}
	return nil
}

func findCases(dir, only string) (cases []string, _ error) {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && chosen.MatchString(entry.Name()) {
			cases = append(cases, filepath.Join(dir, entry.Name()))
		}
	}
	if err == nil && cases == nil {
		err = errors.New("no case matches")
	}
	return cases, err
}

func runCase(ctx context.Context, server *n8n.Server, dir string, check bool) error {
	text, err := os.ReadFile(filepath.Join(dir, "workflow.json"))
	if err != nil {
		return err
	}
	workflow, err := value.AsObject(string(text))
	if err != nil {
		return err
	}
	left, err := os.ReadDir(server.Work)
	for _, entry := range left {
		err = errors.Join(err, os.RemoveAll(filepath.Join(server.Work, entry.Name())))
	}
	if err != nil {
		return err
	}
	e, err := server.Execute(ctx, workflow)
	if err != nil {
		return err
	}
	expected, err := server.Full(ctx, e)
	if err != nil {
		return err
	}
	if check {
		return compare(filepath.Join(dir, "expected.json"), expected)
	}
	return errors.Join(write(filepath.Join(dir, "expected.json"), expected), write(filepath.Join(dir, "detail.json"), e.Detail()))
}

func write(file string, v any) error {
	var text strings.Builder
	return errors.Join(value.Write(&text, v), os.WriteFile(file, []byte(text.String()), 0o644))
}

func compare(file string, now any) error {
	var want, got any
	text, err := os.ReadFile(file)
	if err := errors.Join(err, json.Unmarshal(text, &want), json.Unmarshal([]byte(value.JSON(now)), &got)); err != nil {
		return err
	}
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("it differs (-recorded +now):\n%s", diff)
	}
	return nil
}
