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
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// loginTimeout bounds connecting and logging in. After that, TCP's keep-alive
// notices a server that is gone.
const loginTimeout = 30 * time.Second

// remote is the server of one step. Its items share a connection, one at a time.
type remote struct {
	call           *node.Call
	dial           outbound.Dialer
	authentication string

	client  *ssh.Client
	refused error // why the login cannot work; asking again could lock the account
}

func (r *remote) disconnect() {
	if r.client != nil {
		r.client.Close()
		r.client = nil
	}
}

func (r *remote) connect(ctx context.Context) (_ *ssh.Client, err error) {
	if r.client == nil && r.refused == nil {
		if r.client, err = r.login(ctx); node.IsPermanent(err) {
			r.refused = err
		}
	}
	return r.client, cmp.Or(err, r.refused)
}

func (r *remote) login(ctx context.Context) (*ssh.Client, error) {
	typ := credential.SSHPassword
	if r.authentication == "privateKey" {
		typ = credential.SSHPrivateKey
	}
	stored, err := r.call.Scope.Credential(typ)
	if err != nil {
		return nil, node.Permanent(err)
	}
	fields := node.Args{Object: stored}
	address := net.JoinHostPort(fields.String("host"), cmp.Or(fields.String("port"), "22"))
	config := &ssh.ClientConfig{User: fields.String("username")}
	offered := false
	if config.Auth, err = authenticate(fields, func() { offered = true }); err != nil {
		return nil, node.Permanent(err)
	}
	if err := trust(config, address, fields.String("hostKey")); err != nil {
		return nil, node.Permanent(err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("no login within %v", loginTimeout))
	defer cancel()
	conn, err := r.dial.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", address, cmp.Or(context.Cause(ctx), err))
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if !stop() {
		return nil, fmt.Errorf("connect to %s: %w", address, context.Cause(ctx))
	}
	switch untrusted, isUntrusted := errors.AsType[*hostKeyError](err); {
	case err == nil:
		return ssh.NewClient(secured, channels, requests), nil
	case isUntrusted:
		return nil, guard.Refuse(untrusted)
	case offered:
		return nil, node.Permanent(fmt.Errorf("%s did not accept the %s credential for the user %q: %w", address, typ, config.User, err))
	}
	return nil, fmt.Errorf("connect to %s: %w", address, err)
}

// authenticate returns the ways to log in. They call offered when they are used.
func authenticate(fields node.Args, offered func()) ([]ssh.AuthMethod, error) {
	if fields.Has("privateKey") {
		signer, err := credential.Signer(fields.Object)
		return []ssh.AuthMethod{ssh.PublicKeysCallback(func() ([]ssh.Signer, error) {
			offered()
			return []ssh.Signer{signer}, nil
		})}, err
	}
	return []ssh.AuthMethod{ssh.PasswordCallback(func() (string, error) {
		offered()
		return fields.String("password"), nil
	})}, nil
}
