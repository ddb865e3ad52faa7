package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// hostOn returns a host whose state folder is on the given disk.
func hostOn(t *testing.T, disk string) *testenv.Host {
	h := testenv.NewHost(t)
	h.State = disk + "/state"
	h.Env = append(h.Env, "NIGHTHERD_HOME="+h.State)
	return h
}

// serveSteps starts a server whose one workflow has the webhook "in", and then the steps.
func serveSteps(h *testenv.Host, steps ...string) *testenv.Server {
	hook := step("webhook", object{"path": "in", "httpMethod": "POST"})
	h.Write(h.Home+"/flows/flow.json", chain(append([]string{hook}, steps...)...))
	return h.StartServer("--workflows", h.Home+"/flows")
}

func deliverTo(s *testenv.Server) *testenv.Reply { return s.Send(http.MethodPost, "/webhook/in", "{}") }

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// kibibytesIn returns what du says of a folder.
func kibibytesIn(t *testing.T, dir string) int {
	output, err := exec.Command("du", "-sk", dir).Output()
	succeed(t, err)
	size, err := strconv.Atoi(strings.Fields(string(output))[0])
	succeed(t, err)
	return size
}

func executionCount(h *testenv.Host) int {
	var list []object
	h.Nightherd("executions", "list", "--json").WantCode(0).Decode(&list)
	return len(list)
}

// bulky is a step that puts 1 MB into the database.
var bulky = script(`return {text: "x".repeat(1e6)}`)

func TestAServerSitsOutAFullDiskAndLosesNoResult(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		var paid, shipped atomic.Int64
		answer := make(chan struct{})
		shop := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/ship" {
				shipped.Add(1)
				return
			}
			paid.Add(1)
			<-answer
			fmt.Fprint(w, strings.Repeat("x", 2<<20)) // That is more than the database has room for.
		}))
		request := func(path string) string { return step("httpRequest", object{"url": shop + path}, "name", path) }
		s := serveSteps(h, request("/pay"), request("/ship"))
		id := deliverTo(s).Want(http.StatusOK).Execution()
		testenv.Await(t, "the step to start", func() bool { return paid.Load() == 1 && h.Exists(h.State+"/reserve") })

		succeed(t, testenv.FillDisk(disk+"/filler"))
		close(answer)
		s.Send(http.MethodGet, "/readyz", "").Want(http.StatusServiceUnavailable, "the disk is full")
		deliverTo(s).Want(http.StatusServiceUnavailable, "the disk is full")
		s.AwaitLog("the disk is full")
		s.AwaitLog("announce the worker") // A heartbeat has failed, so the result is waiting too.
		if shipped.Load() != 0 {
			t.Error("a step began on a full disk")
		}

		succeed(t, os.Remove(disk+"/filler"))
		s.AwaitStatus(id, "success")
		s.AwaitLog("the disk has room again")
		testenv.Await(t, "readiness", func() bool { return s.Send(http.MethodGet, "/readyz", "").Status == http.StatusOK })
		s.AwaitStatus(deliverTo(s).Want(http.StatusOK).Execution(), "success")
		if paid.Load() != 2 || shipped.Load() != 2 || executionCount(h) != 2 {
			t.Errorf("%d executions have paid %d times and shipped %d times, want 2 each", executionCount(h), paid.Load(), shipped.Load())
		}
	})
}

func TestAServerThatIsStartedOnAFullDiskWaitsForRoom(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		s := serveSteps(h, bulky)
		s.AwaitStatus(deliverTo(s).Want(http.StatusOK).Execution(), "success")
		testenv.Await(t, "the reserve", func() bool { return h.Exists(h.State + "/reserve") })
		s.Signal(syscall.SIGTERM)
		s.Wait()

		succeed(t, testenv.FillDisk(disk+"/filler"))
		s = serveSteps(h, bulky)
		s.Send(http.MethodGet, "/readyz", "").Want(http.StatusServiceUnavailable, "the disk is full")
		deliverTo(s).Want(http.StatusServiceUnavailable, "the disk is full")

		succeed(t, os.Remove(disk+"/filler"))
		testenv.Await(t, "readiness", func() bool { return s.Send(http.MethodGet, "/readyz", "").Status == http.StatusOK })
		s.AwaitStatus(deliverTo(s).Want(http.StatusOK).Execution(), "success")
	})
}

func TestPruningMakesRoomOnAFullDisk(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		h.Run(script(`return {text: "x".repeat(6e6)}`)).WantCode(0) // This one alone is larger than the reserve.
		for range 4 {
			h.Run(bulky).WantCode(0)
		}
		h.Write(h.State+"/config.yaml", "retention: {maxMB: 3}")
		succeed(t, testenv.FillDisk(disk+"/filler"))
		h.Run(passOn).WantCode(1, "the disk is full")

		h.Nightherd("executions", "prune").WantCode(0)
		if size, left := kibibytesIn(t, h.State), executionCount(h); size > 3<<10 || left != 2 {
			t.Errorf("%d executions are left in %d KiB, want 2 in 3 MiB", left, size)
		}
		h.Run(bulky).WantCode(0)
	})
}

func TestAServerKeepsItsFolderWithinTheLimit(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		h.Write(h.State+"/config.yaml", "retention: {maxMB: 8}")
		s := serveSteps(h, bulky)
		var last string
		for range 12 {
			last = deliverTo(s).Want(http.StatusOK).Execution()
			s.AwaitStatus(last, "success")
		}
		testenv.Await(t, "the folder to shrink", func() bool { return kibibytesIn(t, h.State) <= 8<<10 })
		s.AwaitStatus(last, "success")
	})
}

func TestRoomThatOthersMakeHidesNoGrowth(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		h.Write(h.State+"/config.yaml", "retention: {maxMB: 3}")
		other := h.Write(disk+"/other", strings.Repeat("x", 12<<20))
		h.Run(passOn).WantCode(0) // This prunes while the disk has little room.
		succeed(t, os.Remove(other))
		for range 8 {
			h.Run(bulky).WantCode(0)
		}
		h.Run(passOn).WantCode(0)
		if size := kibibytesIn(t, h.State); size > 4<<10 {
			t.Errorf("the folder has %d KiB, with a limit of 3 MiB", size)
		}
	})
}

func TestTheLimitCountsBlocksAndShrinksAnOlderFile(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		h.Env = append(h.Env, "NIGHTHERD_KEY="+strings.Repeat("1", 64))
		db, err := sql.Open("sqlite", h.Write(h.State+"/nightherd.db", ""))
		succeed(t, err)
		_, err = db.Exec(h.Read(testenv.Root() + "/internal/execution/store/testdata/format-9.sql"))
		succeed(t, err)
		succeed(t, db.Close())
		for range 4 {
			h.Run(bulky).WantCode(0)
			folder := h.State + "/executions/" + latestID(h)
			for i := range 250 { // These have 250 bytes, and take 1 MB.
				h.Write(fmt.Sprint(folder, "/", i), "x")
			}
		}
		h.Write(h.State+"/config.yaml", "retention: {maxMB: 3}")
		h.Nightherd("executions", "prune").WantCode(0)
		if size, left := kibibytesIn(t, h.State), executionCount(h); size > 3<<10 || left != 2 {
			t.Errorf("%d executions are left in %d KiB, want the newest and one that waits, in 3 MiB", left, size)
		}

		h.Write(h.State+"/conversations/long", strings.Repeat("x", 4<<20))
		h.Nightherd("executions", "prune").WantCode(0, "over its limit of 3 MiB")
	})
}

func TestAFolderThatCannotBeRemovedStopsNoPruning(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		var folders []string
		for range 2 {
			h.Run(passOn).WantCode(0)
			folders = append(folders, filepath.Dir(h.Write(h.State+"/executions/"+latestID(h)+"/mount/file", "")))
		}
		stray := h.State + "/executions/0-stray"
		h.Write(stray+"/mount/file", "")
		succeed(t, exec.Command("touch", "-d", "2020-01-01", stray).Run())
		h.Write(h.State+"/config.yaml", "retention: {days: 0}")

		// Not even root can remove a mount point.
		cmd := h.Command()
		cmd.Path = "/usr/bin/env"
		cmd.Args = []string{"env", "bwrap", "--dev-bind", "/", "/", "--tmpfs", stray + "/mount", "--tmpfs", folders[0]}
		cmd.Args = append(cmd.Args, testenv.Binary(), "executions", "prune")
		wantText(t, h.Finish(cmd).WantCode(1, stray, folders[0]).Stdout, "Deleted: 2")
		if h.Exists(folders[1]) {
			t.Error("the folder that could be removed is still there")
		}
	})
}

func TestAServerWhoseStateIsTakenAwayAcknowledgesNothingAndStops(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		for name, damage := range map[string]string{
			"the folder is deleted":    `rm -r "$0"`,
			"the database is deleted":  `rm "$0/nightherd.db"`,
			"the database is replaced": `cp "$0/nightherd.db" "$0/copy" && mv "$0/copy" "$0/nightherd.db"`,
			"the database is emptied":  `: > "$0/nightherd.db"`,
			"its log is deleted":       `rm "$0/nightherd.db-wal"`,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				h := hostOn(t, filepath.Join(disk, name))
				s := serveSteps(h, step("approval", nil))
				s.AwaitStatus(deliverTo(s).Want(http.StatusOK).Execution(), "waiting")
				succeed(t, exec.Command("sh", "-c", damage, h.State).Run())
				if reply := deliverTo(s); reply.Status == http.StatusOK {
					t.Errorf("a delivery was acknowledged: %s", reply.Body)
				}
				s.AwaitLog("it has been deleted or replaced while in use")
				if code := s.Wait(); code != 1 {
					t.Errorf("the server has ended with %d", code)
				}
			})
		}
	})
}

func TestALostDatabaseIsNotTakenForANewOne(t *testing.T) {
	testenv.Confine(t, func(disk string) {
		h := hostOn(t, disk)
		database := h.Write(h.State+"/nightherd.db", "") // Before any execution, an empty file is fine.
		h.Run(step("approval", nil)).WantCode(3)
		h.Write(database, "")
		h.Run(passOn).WantCode(1, "is empty", "restore a backup")
		if h.Read(database) != "" {
			t.Error("the file was written")
		}
		succeed(t, os.Remove(database))
		for _, command := range [][]string{{"serve"}, {"credentials", "list"}} {
			h.Nightherd(command...).WantCode(1, "is missing", "restore a backup", "-used")
		}
		if h.Exists(database) {
			t.Error("a new file was made")
		}
		succeed(t, exec.Command("sh", "-c", `rm "$0"*`, database).Run())
		h.Run(passOn).WantCode(0)
	})
}
