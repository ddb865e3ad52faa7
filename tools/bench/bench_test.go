package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Enter(false)
	m.Run()
}

func shell(line string) command { return command{args: []string{"sh", "-c", line}} }

func TestGroupsAreChosenByName(t *testing.T) {
	chosen, err := chooseGroups([]string{"web", "start"})
	if err != nil || len(chosen) != 2 || chosen[0].name != "web" || chosen[1].name != "start" {
		t.Errorf("got %v, %v; want web and start", chosen, err)
	}
	if all, _ := chooseGroups(nil); len(all) != len(groups) {
		t.Errorf("got %d groups for no names, want all %d", len(all), len(groups))
	}
	if _, err := chooseGroups([]string{"startt"}); err == nil || !strings.Contains(err.Error(), "there are start, ") {
		t.Errorf("got %v, want an error that lists the groups", err)
	}
}

func TestARowSaysWhetherItsTargetWasMet(t *testing.T) {
	for want, addRow := range map[string]func(*report){
		"2.00× at most 2× ok 8.0 ms / 4.0 ms": func(r *report) { r.ratioAtMost("Work", 8, 4, 2) },
		"2.10 s at most 2 s MISSED":           func(r *report) { r.atMost("Work", 2.1, 2, " s", "") },
		"NaN s at most 2 s MISSED":            func(r *report) { r.atMost("Work", math.NaN(), 2, " s", "") },
		"5.00× at least 5× ok":                func(r *report) { r.atLeast("Work", 5, 5, "×", "") },
		"4.90× at least 5× MISSED":            func(r *report) { r.atLeast("Work", 4.9, 5, "×", "") },
		"- NOT MEASURED":                      func(r *report) { r.needsN8n("Work") },
	} {
		var output strings.Builder
		r := newReport(&output)
		addRow(r)
		r.atMost("Later work", 1, 2, " s", "") // A row that is met must not undo a miss.
		if err := r.table.Flush(); err != nil {
			t.Fatal(err)
		}
		got := strings.Join(strings.Fields(output.String()), " ")
		if !strings.Contains(got, "Work "+want) || r.missed != strings.Contains(want, "MISSED") {
			t.Errorf("got %q with missed = %v, want %q", got, r.missed, want)
		}
	}
}

func TestOnlyACommandThatHasDoneItsWorkIsTimed(t *testing.T) {
	b := newBench(t.TempDir(), io.Discard)
	for line, want := range map[string]string{
		`echo "$WORD"`:         "<nil>",
		`echo something else`:  `it did not print "done"`,
		`echo "$WORD"; exit 3`: "exit status 3",
	} {
		_, _, err := b.tryRun(shell(line).withEnv("WORD=done").printing("done"))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestCommandsTakeTurnsAfterARoundToWarmUp(t *testing.T) {
	b := newBench(t.TempDir(), io.Discard)
	medians := b.medians(3, shell("printf a >> order"), shell("printf b >> order"))
	order, err := os.ReadFile(filepath.Join(b.project, "order"))
	if string(order) != "abababab" || len(medians) != 2 {
		t.Errorf("got the order %q (%v) and the medians %v", order, err, medians)
	}
}

func TestTheMedianIgnoresAnOutlier(t *testing.T) {
	if got := median([]float64{3, 1, 900, 2, 4}); got != 3 {
		t.Errorf("got %v, want 3", got)
	}
}

func TestTheItemsWorkloadTakesItsSize(t *testing.T) {
	document, sum := itemsWorkload(10)
	if !strings.Contains(document, "length:10}") || sum != `"sum": 40` {
		t.Errorf("got %s for:\n%s", sum, document)
	}
}

func TestARepositoryHasAllItsFilesCheckedOut(t *testing.T) {
	b := newBench(t.TempDir(), io.Discard)
	dir := b.tempDir("repository")
	b.makeRepository(dir, 101)
	files, _ := filepath.Glob(dir + "/d[01]/f*.txt")
	status, _ := b.run(git("-C", dir, "status", "--porcelain"))
	if len(files) != 101 || len(status) != 0 {
		t.Errorf("got %d files and the status %q, want 101 and no changes", len(files), status)
	}
}

// multiplyingServer has a webhook that multiplies by factor, and counts its requests.
func multiplyingServer(t *testing.T, factor int, requests *atomic.Int64) *server {
	stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		var body struct{ N int }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		fmt.Fprintf(w, `{"v":%d}`, factor*body.N)
	}))
	t.Cleanup(stub.Close)
	return &server{url: stub.URL, client: stub.Client()}
}

func TestLoadCountsEveryRequest(t *testing.T) {
	var requests atomic.Int64
	s := multiplyingServer(t, 2, &requests)
	s.load(3, time.Millisecond)
	if s.served < 3 || int64(s.served) != requests.Load() {
		t.Errorf("counted %d requests, and the server got %d", s.served, requests.Load())
	}
}

func TestAWrongAnswerIsNotCountedAsARequest(t *testing.T) {
	s := multiplyingServer(t, 3, &atomic.Int64{})
	if err := s.callWebhook(1); err == nil || !strings.Contains(err.Error(), `{"v":3}, not {"v":2}`) {
		t.Errorf("got %v, want an error that shows the answer", err)
	}
}
