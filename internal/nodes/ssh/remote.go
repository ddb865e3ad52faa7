package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// loginTimeout bounds connecting and logging in. After that, TCP's keep-alive notices a server that
// is gone.
const loginTimeout = 30 * time.Second

// remote is the server of one step. The step's items share one connection, and use it one at a time.
type remote struct {
	call *node.Call
	dial outbound.Dialer
	// authentication is the parameter of that name.
	authentication string

	client *ssh.Client
	// loginErr is why logging in cannot work. It is remembered because trying again for each item
	// could lock the account.
	loginErr error
}

// connect returns the step's connection, and logs in if there is none yet.
func (r *remote) connect(ctx context.Context) (*ssh.Client, error) {
	if r.client != nil {
		return r.client, nil
	}
	if r.loginErr != nil {
		return nil, r.loginErr
	}
	client, err := r.logIn(ctx)
	if node.IsPermanent(err) {
		r.loginErr = err
	}
	if err != nil {
		return nil, err
	}
	r.client = client
	return client, nil
}

func (r *remote) disconnect() {
	if r.client != nil {
		r.client.Close()
		r.client = nil
	}
}

// logIn opens a new connection. Its error is permanent if the credential or the host key is at fault.
func (r *remote) logIn(ctx context.Context) (*ssh.Client, error) {
	l, err := r.readLogin()
	if err != nil {
		return nil, node.Permanent(err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("no login within %v", loginTimeout))
	defer cancel()
	conn, err := r.dial.Dial(ctx, "tcp", l.address)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", l.address, causeOr(ctx, err))
	}
	return l.handshake(ctx, conn)
}

// login is one attempt to log in with a credential.
type login struct {
	credentialType string
	address        string
	config         ssh.ClientConfig
	// offered is set once the handshake has got as far as offering the password or the key.
	offered bool
}

func (r *remote) readLogin() (*login, error) {
	typ := credential.SSHPassword
	if r.authentication == "privateKey" {
		typ = credential.SSHPrivateKey
	}
	stored, err := r.call.Scope.Credential(typ)
	if err != nil {
		return nil, err
	}
	fields := node.Args{Object: stored}
	l := &login{
		credentialType: typ,
		address:        net.JoinHostPort(fields.String("host"), cmp.Or(fields.String("port"), "22")),
		config:         ssh.ClientConfig{User: fields.String("username")},
	}
	method, err := l.authMethod(fields)
	if err != nil {
		return nil, err
	}
	l.config.Auth = []ssh.AuthMethod{method}
	if err := setHostKeyCheck(&l.config, l.address, fields.String("hostKey")); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *login) authMethod(fields node.Args) (ssh.AuthMethod, error) {
	if !fields.Has("privateKey") {
		return ssh.PasswordCallback(func() (string, error) {
			l.offered = true
			return fields.String("password"), nil
		}), nil
	}
	signer, err := credential.Signer(fields.Object)
	if err != nil {
		return nil, err
	}
	return ssh.PublicKeysCallback(func() ([]ssh.Signer, error) {
		l.offered = true
		return []ssh.Signer{signer}, nil
	}), nil
}

// handshake checks the server's host key, and then logs in.
func (l *login) handshake(ctx context.Context, conn net.Conn) (*ssh.Client, error) {
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, l.address, &l.config)
	if !stopWatching() {
		return nil, fmt.Errorf("connect to %s: %w", l.address, context.Cause(ctx))
	}
	if err == nil {
		return ssh.NewClient(secured, channels, requests), nil
	}
	if hostKeyErr, ok := errors.AsType[*hostKeyError](err); ok {
		return nil, guard.Refuse(hostKeyErr)
	}
	if l.offered {
		const message = "%s did not accept the %s credential for the user %q: %w"
		return nil, node.Permanent(fmt.Errorf(message, l.address, l.credentialType, l.config.User, err))
	}
	return nil, fmt.Errorf("connect to %s: %w", l.address, err)
}

// causeOr returns why ctx has ended, or err if it has not. Cancelling closes the connection, and the
// error that follows from that would hide the real reason.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
