package blob_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

func TestContentComesBackAsItWasPut(t *testing.T) {
	store, content := blob.Store(t.TempDir()+"/new"), strings.Repeat("\x00\xff\r\n", 100_000)
	f, err := store.Put(t.Context(), value.File{}, strings.NewReader(content))
	if err != nil || f.Size != int64(len(content)) {
		t.Fatalf("Put = %+v, %v", f, err)
	}
	r, err := store.Open(f.ID)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if got, _ := io.ReadAll(r); string(got) != content {
		t.Error("the content changed")
	}
}

func TestTypeAndExtensionAreWorkedOut(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	for _, c := range []struct {
		given                    value.File
		content, mime, extension string
	}{
		{value.File{Name: "notes.MD"}, "x", "text/markdown", "MD"},
		{value.File{Name: "photo.jpeg"}, "x", "image/jpeg", "jpeg"},
		{value.File{Name: "Makefile"}, "all:", "text/plain", ""},
		{value.File{Name: ".profile"}, "x", "text/plain", ""},
		{value.File{}, png, "image/png", "png"},
		{value.File{Name: "a.txt", MIMEType: "x/y"}, png, "x/y", "txt"},
		{value.File{Name: "core"}, "\x00\x01", "application/octet-stream", ""},
	} {
		f, err := blob.Store(t.TempDir()).Put(t.Context(), c.given, strings.NewReader(c.content))
		if err != nil || f.MIMEType != c.mime || f.Extension != c.extension {
			t.Errorf("Put(%+v) = %q, %q, %v; want %q, %q", c.given, f.MIMEType, f.Extension, err, c.mime, c.extension)
		}
	}
}

func TestAFailedPutLeavesNothing(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("broken")
	content := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))
	if _, err := blob.Store(dir).Put(t.Context(), value.File{}, content); !errors.Is(err, broken) {
		t.Errorf("a broken stream gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := blob.Store(dir).Put(ctx, value.File{}, strings.NewReader("x")); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Put gave %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnIDCannotNameAnotherFile(t *testing.T) {
	dir := t.TempDir()
	name := strings.Repeat("a", 61)
	if err := os.WriteFile(dir+"/"+name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"", ".", "../" + name, strings.Repeat("a", 64)} {
		if _, err := blob.Store(dir + "/store").Open(id); err == nil || !strings.Contains(err.Error(), "no binary data with that id") {
			t.Errorf("Open(%q) gave %v", id, err)
		}
	}
}
