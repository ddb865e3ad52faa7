package auth_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

func TestGuessesAreForgottenAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := auth.ForServer(nil, "sesame")
		want := func(tried string, want error) {
			t.Helper()
			if _, err := k.Try(t.Context(), tried); !errors.Is(err, want) {
				t.Fatalf("Try(%q) = %v, want %v", tried, err, want)
			}
		}
		for range 10 {
			want("sesame", nil)
			want("barley", auth.ErrUnknown)
		}
		time.Sleep(59 * time.Second)
		want("sesame", auth.ErrGuessing)
		time.Sleep(time.Second)
		want("sesame", nil)
	})
}
