package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/config"
)

// newDir returns a state folder with the given files.
func newDir(t *testing.T, files map[string]string) config.Dir {
	t.Helper()
	for _, name := range []string{config.DatabaseVariable, config.TokenVariable, config.KeyVariable} {
		t.Setenv(name, "")
	}
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Dir(dir)
}

func TestWithoutAFileTheDefaultsHold(t *testing.T) {
	c, err := newDir(t, nil).ReadConfig()
	if err != nil {
		t.Fatal(err)
	}
	if want := (config.Retention{Age: 30 * 24 * time.Hour, Bytes: 10 << 30}); c.Retention != want {
		t.Errorf("the retention is %+v, want %+v", c.Retention, want)
	}
	if c.Sandbox.Quota != 50<<30 {
		t.Errorf("the quota is %d", c.Sandbox.Quota)
	}
	if c.Expressions.Time != 5*time.Second || c.Code.Memory != 512<<20 || c.Sandbox.ForbidUnsandboxed || c.Grants.Unsandboxed {
		t.Errorf("got %+v", c)
	}
}

func TestAFileAsWindowsSavesItIsRead(t *testing.T) {
	const text = "\uFEFFretention: {days: \"2\"}\r\nbudget:\r\n  prices: {m: {input: 3, output: 9, cacheRead: 1}}\r\n"
	c, err := newDir(t, map[string]string{"config.yaml": text}).ReadConfig()
	price := c.Budget.Prices["m"]
	if err != nil || c.Retention.Age != 48*time.Hour || price.CacheRead != 1 || price.CacheWrite != 3 {
		t.Errorf("got %+v, %+v and %v", c.Retention, price, err)
	}
}

func TestEveryMistakeIsReportedWithItsField(t *testing.T) {
	_, err := newDir(t, map[string]string{"config.yaml": `
sandbox: {mountRoots: [relative]}
env: {allow: [NIGHTHERD_KEY]}
restricted: {addresses: [example.com]}
budget: {timezone: Nowhere}`}).ReadConfig()
	for _, want := range []string{
		"config.yaml: sandbox.mountRoots[0]: expected an absolute path",
		"env.allow[0]: it opens every credential",
		"restricted.addresses[0]: expected an address",
		"budget.timezone: unknown time zone",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestASecretVariableThatCannotBeMaskedCannotBeRead(t *testing.T) {
	t.Setenv("LONG", "long-enough-to-mask")
	t.Setenv("SHORT", "abc")
	c, err := newDir(t, map[string]string{"config.yaml": "env: {secret: [LONG, SHORT]}"}).ReadConfig()
	_, refused := c.Variables.Env["SHORT"].(error)
	if err != nil || !refused || !slices.Equal(c.Secrets, []string{"long-enough-to-mask"}) {
		t.Errorf("got the variables %v, the secrets %v and %v", c.Variables.Env, c.Secrets, err)
	}
}

func TestADatabaseOutsideTheFolderIsHiddenFromSteps(t *testing.T) {
	dir := newDir(t, nil)
	database := filepath.Join(t.TempDir(), "other.db")
	t.Setenv(config.DatabaseVariable, database)
	c, _ := dir.ReadConfig()
	for _, path := range []string{string(dir), database, database + "-wal"} {
		if !slices.Contains(c.Sandbox.Hidden, path) {
			t.Errorf("%s is not among %v", path, c.Sandbox.Hidden)
		}
	}
	if !dir.SharesDatabase() || dir.HasDatabase() {
		t.Error("the database should count as shared, and as not there yet")
	}
}

func TestTheFirstTokenIsKept(t *testing.T) {
	dir := newDir(t, nil)
	for _, offered := range []string{"first", "second", ""} {
		if token, err := dir.Token(offered); token != "first" || err != nil {
			t.Errorf("with %q on offer, got %q and %v", offered, token, err)
		}
	}
}

func TestABackupHasAllButTheLiveDatabaseAndTheLocks(t *testing.T) {
	dir := newDir(t, map[string]string{"executions/e/log": "kept", "owners/o": "", "nightherd.db": "live", "nightherd.db-wal": "live"})
	target := filepath.Join(t.TempDir(), "backup")
	copyDatabase := func(path string) error { return os.WriteFile(path, []byte("copy"), 0o600) }
	if err := dir.Backup(target, copyDatabase); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(target)
	log, _ := os.ReadFile(filepath.Join(target, "executions/e/log"))
	database, _ := os.ReadFile(filepath.Join(target, "nightherd.db"))
	if len(entries) != 2 || string(log) != "kept" || string(database) != "copy" {
		t.Errorf("the backup has %v, the log %q and the database %q", entries, log, database)
	}
	for refused, want := range map[string]string{target: "exists", dir.Execution("new"): "inside the state folder"} {
		if err := dir.Backup(refused, copyDatabase); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
