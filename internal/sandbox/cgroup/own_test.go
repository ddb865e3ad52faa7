package cgroup

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheLowestLimitMayBeThatOfACgroupFurtherUp(t *testing.T) {
	dir := t.TempDir()
	for _, limit := range []string{"9000\n", "700\n", "max\n"} {
		dir = filepath.Join(dir, "below")
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "memory.max"), []byte(limit), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := lowestLimit(dir, "memory.max"); got != 700 {
		t.Errorf("got %d", got)
	}
}
