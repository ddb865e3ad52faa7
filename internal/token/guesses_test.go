package token_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/token"
)

func TestGuessesAreForgottenAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := token.ForServer(nil, "sesame")
		want := func(tried string, want error) {
			t.Helper()
			if _, err := k.Try(t.Context(), tried); !errors.Is(err, want) {
				t.Fatalf("Try(%q) = %v, want %v", tried, err, want)
			}
		}
		for range 10 {
			want("sesame", nil)
			want("barley", token.ErrUnknown)
		}
		time.Sleep(59 * time.Second)
		want("sesame", token.ErrGuessing)
		time.Sleep(time.Second)
		want("sesame", nil)
	})
}
