package sandbox

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestACopyIsFaithfulAndFollowsNoLink(t *testing.T) {
	t.Parallel()
	files := map[string]string{"from/locked/tool": "#!/bin/sh", "from/link": "-><dir>/private", "from/left/out": "", "private/id": "secret"}
	for i := range 200 {
		files["from/many/"+strconv.Itoa(i)] = strconv.Itoa(i)
	}
	dir := tree(t, files)
	t.Cleanup(func() { _ = RemoveAll(dir) })
	from, to := dir+"/from", dir+"/to"
	err := errors.Join(
		os.Link(from+"/locked/tool", from+"/same"),
		syscall.Mkfifo(from+"/pipe", 0o600),
		os.Chtimes(from+"/same", time.Time{}, time.Unix(12, 34)),
		os.Chmod(from+"/locked", 0o555),
		os.MkdirAll(to+".partial/stale", 0o755),
		CopyTree(t.Context(), from, to, from+"/left"),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"locked", "locked/tool", "many/199"} {
		old, copied := must(os.Lstat(from+"/"+name)), must(os.Lstat(to+"/"+name))
		if old.Mode() != copied.Mode() || !old.ModTime().Equal(copied.ModTime()) || os.SameFile(old, copied) {
			t.Errorf("%s is %v of %v, and was %v of %v", name, copied.Mode(), copied.ModTime(), old.Mode(), old.ModTime())
		}
	}
	for i := range 200 {
		if got := content(to, "many/"+strconv.Itoa(i)); got != strconv.Itoa(i) {
			t.Errorf("file %d holds %q", i, got)
		}
	}
	if !os.SameFile(must(os.Stat(to+"/same")), must(os.Stat(to+"/locked/tool"))) || must(os.Readlink(to+"/link")) != dir+"/private" {
		t.Error("a link was not kept")
	}
	if exists(to, "pipe", "left", "stale") {
		t.Error("it has more than it should")
	}
}

func TestACopyThatCannotBeFinishedLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"from/sparse": ""})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := CopyTree(ctx, dir+"/from", dir+"/to"); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
	free, _ := freeSpace(dir)
	if err := os.Truncate(dir+"/from/sparse", 2*free); err != nil {
		t.Fatal(err)
	}
	if err := CopyTree(t.Context(), dir+"/from", dir+"/to"); err == nil || !strings.Contains(err.Error(), "MiB free") {
		t.Errorf("when larger than the disk: %v", err)
	}
	if exists(dir, "to", "to.partial") {
		t.Error("something was left")
	}
}
