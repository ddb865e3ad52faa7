// Package standin has the servers that nodes talk to in tests: a web server, a real OpenSSH server, and
// small models of Slack's and GitHub's APIs. It is not part of the nightherd binary.
package standin

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

// The login that every stand-in accepts. Secret is the password, and every token.
const (
	User   = "tester"
	Secret = "stand-in-secret"
)

// World is the set of servers that the cases recorded from n8n use. Their ports are fixed, so it needs
// a network namespace of its own, which testenv.Enter provides.
//
//	18080, 18081  Web, as two origins
//	18443         Web, with a certificate that nobody trusts
//	8099          Answers every request with {"word": "hello"}
//	18090         GitHub
//	18022         SSH
type World struct {
	servers []*httptest.Server
	ssh     *SSH
}

// StartWorld starts the servers, with their files in dir. The caller must close it.
func StartWorld(dir string) (*World, error) {
	w := &World{}
	if err := w.start(dir); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *World) start(dir string) error {
	const tlsPort = 18443
	handlers := map[int]http.Handler{18080: Web(), 18081: Web(), tlsPort: Web(), 18090: NewGitHub()}
	handlers[8099] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"word": "hello"}`)
	})
	for port, handler := range handlers {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return err
		}
		config := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
		server := &httptest.Server{Listener: listener, Config: config}
		w.servers = append(w.servers, server)
		if port == tlsPort {
			server.StartTLS()
		} else {
			server.Start()
		}
	}
	var err error
	w.ssh, err = StartSSH(dir, 18022)
	return err
}

// Close stops the servers.
func (w *World) Close() error {
	for _, server := range w.servers {
		server.Close()
	}
	if w.ssh != nil {
		return w.ssh.Close()
	}
	return nil
}

// Credentials returns the fields of a working credential of each type.
func (w *World) Credentials() map[string]map[string]string {
	login := map[string]string{"user": User, "password": Secret}
	return map[string]map[string]string{
		credential.HTTPBasic:  login,
		credential.HTTPDigest: login,
		credential.HTTPBearer: {"token": Secret},
		credential.HTTPHeader: {"name": "X-Key", "value": Secret},
		credential.HTTPQuery:  {"name": "key", "value": Secret},
		credential.HTTPCustom: {"json": `{"headers": {"X-Key": "` + Secret + `"}, "qs": {"v": "2"}, "body": {"key": "` + Secret + `"}}`},
		credential.Anthropic:  {"apiKey": Secret, "url": "http://127.0.0.1:18080"},
		credential.OpenAI:     {"apiKey": Secret, "url": "http://127.0.0.1:18080/v1"},
		credential.Slack:      {"accessToken": Secret, "url": "http://127.0.0.1:18080/api"},
		credential.GitHub:     {"accessToken": Secret, "user": User, "server": "http://127.0.0.1:18090"},

		credential.SSHPassword:   w.ssh.PasswordLogin(),
		credential.SSHPrivateKey: w.ssh.KeyLogin(),
	}
}
