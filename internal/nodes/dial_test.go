package nodes_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestEveryConnectionComesFromTheDialer(t *testing.T) {
	const hostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	credentials := credential.Set{
		{Type: credential.Slack, Fields: value.NewObject("accessToken", "t", "url", "https://127.0.0.1:1/api")},
		{Type: credential.GitHub, Fields: value.NewObject("accessToken", "t", "server", "https://127.0.0.1:2")},
		{Type: credential.SSHPassword, Fields: value.NewObject("host", "127.0.0.1", "port", "3", "username", "me", "password", "p", "hostKey", hostKey)},
	}
	services := nodes.Services{Dial: func(_ context.Context, _, address string) (net.Conn, error) {
		return nil, errors.New("the guard refuses " + address)
	}}
	for port, n := range map[string]string{
		"1": `"type": "slack", "parameters": {"channelId": "C0", "text": "a"}`,
		"2": `"type": "github", "parameters": {"owner": "a", "repository": "b", "title": "c"}`,
		"3": `"type": "ssh", "parameters": {"command": "true"}`,
		"4": `"type": "httpRequest", "parameters": {"url": "http://127.0.0.1:4"}`,
		"5": `"type": "httpRequest", "parameters": {"url": "http://127.0.0.1:4", "options": {"proxy": "http://127.0.0.1:5"}}`,
	} {
		document, _ := value.Parse(`{"nodes": [{` + n + `}]}`)
		plan, problems := engine.Load(document, nodes.All(services))
		if problems.Fatal() {
			t.Fatal(problems)
		}
		result := plan.Run(t.Context(), engine.Options{
			Input: []value.Item{{JSON: &value.Object{}}}, Dir: t.TempDir(), Journal: &engine.Memory{},
			Credentials: credentials, Redactor: &secret.Redactor{}, Observe: func(node.Event) {},
		})
		if want := "the guard refuses 127.0.0.1:" + port; !strings.Contains(result.Error, want) {
			t.Errorf("%s: got %q, want %q", n, result.Error, want)
		}
	}
}

func BenchmarkDescribingEveryType(b *testing.B) {
	for b.Loop() {
		nodes.All(nodes.Services{})
	}
}
