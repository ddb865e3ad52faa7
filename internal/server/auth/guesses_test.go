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
		authenticator := auth.NewAuthenticator(nil, "sesame")
		try := func(secret string, want error) {
			t.Helper()
			if _, err := authenticator.Authenticate(t.Context(), secret); !errors.Is(err, want) {
				t.Fatalf("Authenticate(%q) = %v, want %v", secret, err, want)
			}
		}
		for range 10 {
			try("sesame", nil)
			try("barley", auth.ErrUnknownToken)
		}
		time.Sleep(59 * time.Second)
		try("sesame", auth.ErrTooManyGuesses)
		time.Sleep(time.Second)
		try("sesame", nil)
	})
}
