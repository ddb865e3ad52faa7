package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// mixHistory spreads the stored executions over 20 workflows, and makes every seventh a failure.
const mixHistory = `
	UPDATE executions SET workflow = 'workflow-' || (rowid % 20), status = CASE WHEN rowid % 7 = 0 THEN 'error' ELSE status END`

// home opens the home page after a night of 20 tasks, with 100,000 other executions stored. They are all
// recent and none is dismissed, so the page has to count every one.
func (b *bench) home(tab context.Context) {
	state := b.stateWithHistory(100_000)
	database, err := store.Open(context.Background(), state+"/nightherd.db", store.Options{})
	must(err)
	_, err = database.DB().Exec(mixHistory)
	must(err)
	must(database.Close())
	b.runNightIn(state, 20)

	serve := nightherd("serve", "--workflows", b.webhookWorkflows()).withEnv("NIGHTHERD_HOME="+state, "NIGHTHERD_TOKEN="+benchToken)
	s := b.startServer(serve, nightherdURL)
	defer s.stop()
	signIn(tab, s)
	const isShown = `document.querySelectorAll(".task").length == 20 && document.querySelectorAll(".failures").length == 20`
	var times []float64
	for range 5 {
		must(chromedp.Do(tab, chromedp.Navigate(s.url+"/ui/workers"), chromedp.Navigate(s.url+"/ui/")))
		times = append(times, evaluate(tab, fmt.Sprintf(timeToOpenScript, isShown)))
	}
	spread := fmt.Sprintf("%.0f to %.0f ms", slices.Min(times), slices.Max(times))
	b.atMost("Home with 100,000 executions, to open", median(times), 1000, " ms", spread)
}

// runNightIn runs a night whose tasks all pass, in a state folder that exists.
func (b *bench) runNightIn(state string, tasks int) {
	bin, repository := b.tempDir("bin"), b.tempDir("night")
	must(testenv.WriteFile(filepath.Join(bin, "claude"), addingAgent))
	b.makeRepository(repository, 1)
	var list strings.Builder
	for i := range tasks {
		fmt.Fprintf(&list, "- Add file%d\n", i)
	}
	must(testenv.WriteFile(bin+"/tasks.md", list.String()))
	const check = `for t in tests/*; do test ! -e "$t" || sh "$t" || exit; done`
	fix := nightherd("fix", "-C", repository, "--tasks", bin+"/tasks.md", "--agent", "claude", "--verify", check)
	b.run(fix.withEnv("PATH="+bin+":"+os.Getenv("PATH"), "NIGHTHERD_HOME="+state))
}
