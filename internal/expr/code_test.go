package expr

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func runCode(ctx context.Context, body string, limits js.Limits) (string, error) {
	code, err := NewCode(ctx, body, stepWith(nil), limits)
	if err != nil {
		return "", err
	}
	defer code.Close()
	result, err := code.Run(ctx, AllItems)
	return value.JSON(result), err
}

func TestCodeFailsWithTheCause(t *testing.T) {
	limits := js.Limits{Time: 500 * time.Millisecond, Memory: 8 << 20}
	const busy = "for (let t = Date.now(); Date.now() < t + 100; );"
	for body, want := range map[string]string{
		"for (;;);": "limit of 500ms",
		"for (;;) await new Promise((done) => setTimeout(() => { " + busy + " done(); }));": "limit of 500ms",
		"await 0; return 'x'.repeat(2 ** 26);":                                              "8 MiB",
		"await new Promise((done) => setTimeout(done, 3600e3));":                            "use a wait node",
		"await new Promise(() => {});":                                                      "nothing will resolve",
		"await new Promise(() => setTimeout(() => nope));":                                  "nope",
		"\n\nlet = = 1;":                                               "[line 3]",
		"\nBuffer.from('a', 'klingon');":                               "unknown encoding: klingon [line 2]",
		"throw {message: 'not an Error'};":                             "not an Error",
		"require('fs');":                                               `require("fs") is not available`,
		"require('crypto').createCipheriv();":                          "crypto.createCipheriv is not available",
		"await this.helpers.httpRequest({url: 'x'});":                  "use an httpRequest node",
		"const a = {}; a.a = a; return a;":                             "circular",
		"let a = []; for (let i = 0; i < 300; i++) a = [a]; return a;": "nest more than",
	} {
		if _, err := runCode(t.Context(), body, limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestWaitingIsNotRunning(t *testing.T) {
	const body = "for (const _ of [1, 2, 3]) await new Promise((done) => setTimeout(done, 300)); return 1;"
	if got, err := runCode(t.Context(), body, js.Limits{Time: 500 * time.Millisecond, Memory: 8 << 20}); got != "1" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := runCode(ctx, "await new Promise((done) => setTimeout(done, 290e3));", roomy); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// The sums are those of FIPS 180 and of RFC 4231's second case.
func TestCrypto(t *testing.T) {
	got, err := runCode(t.Context(), `
		const { createHash, createHmac, randomUUID, randomBytes, timingSafeEqual } = require("node:crypto");
		return [
			createHash("SHA256").update("a").update(Buffer.from("bc")).digest("hex"),
			createHmac("sha256", "Jefe").update("what do ya want for nothing?").digest().toString("hex"),
			/^[0-9a-f-]{36}$/.test(randomUUID()), randomBytes(16).length, timingSafeEqual(randomBytes(16), randomBytes(16)),
		];`, roomy)
	const (
		sum  = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
		mac  = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
		want = `["` + sum + `","` + mac + `",true,16,false]`
	)
	if got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
