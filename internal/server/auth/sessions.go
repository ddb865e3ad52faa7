package auth

import (
	"context"
	"crypto/rand"
	"time"
)

// BeginSession returns the id of a new session of the web page. Every server that shares the database knows it.
func (a *Authenticator) BeginSession(ctx context.Context, lifetime time.Duration) (string, error) {
	id := rand.Text()
	return id, a.store.AddSession(ctx, id, time.Now().Add(lifetime))
}

// IdentifySession is [Authenticator.Identify] for the token of a session. It also fails with
// [ErrUnknownToken] if the session has ended or expired.
func (a *Authenticator) IdentifySession(ctx context.Context, id, secret string) (Caller, error) {
	isOpen, err := a.store.HasSession(ctx, id)
	if err != nil {
		return Caller{}, err
	}
	if !isOpen {
		return Caller{}, ErrUnknownToken
	}
	return a.Identify(ctx, secret)
}

// EndSession ends a session at once.
func (a *Authenticator) EndSession(ctx context.Context, id string) error {
	return a.store.DeleteSession(ctx, id)
}
