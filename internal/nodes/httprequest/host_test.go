package httprequest_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/nodes/httprequest"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// answer is a made-up network. Each server answers with the same addresses, as untrusted data.
func answer(context.Context, string, string) (net.Conn, error) {
	const body = `{"private": "http://10.0.0.9/", "public": "http://203.0.113.9/", "own": "http://203.0.113.1/more", ` +
		`"host": "10.0.0.9", "path": "/a", "trick": "@10.0.0.9/", "digit": "0"}`
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		request, err := http.ReadRequest(bufio.NewReader(far))
		if err != nil {
			return
		}
		if request.URL.Path == "/moved" {
			fmt.Fprint(far, "HTTP/1.1 302 Found\r\nConnection: close\r\nLocation: http://10.0.0.9/\r\n\r\n")
			return
		}
		fmt.Fprint(far, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n\r\n"+body)
	}()
	return near, nil
}

const bearer = `"authentication": "genericCredentialType", "genericAuthType": "httpBearerAuth"`

// runAfterAReply runs a request whose input is another one's reply, and returns the execution's error.
func runAfterAReply(t *testing.T, parameters string) string {
	t.Helper()
	runner := nodetest.Runner{
		Type:        httprequest.Node(answer),
		Credentials: credential.Set{{Type: credential.HTTPBearer, Fields: value.NewObject("token", "made-up-token")}},
	}
	return runner.Run(t, `"url": "http://203.0.113.1/", `+bearer, parameters).Error
}

func TestUntrustedDataCannotChooseAPrivateHost(t *testing.T) {
	const (
		notPublic = "its address is not public"
		paging    = `"options": {"pagination": {"pagination": {"paginationMode": "responseContainsNextURL", ` +
			`"nextURL": "={{ $response.body.private }}", "limitPagesFetched": true, "maxRequests": 2}}}`
	)
	for parameters, want := range map[string]string{
		`"url": "={{ $json.private }}"`:                                             notPublic,
		`"url": "=http://{{ $json.host }}/a"`:                                       notPublic,
		`"url": "=http://203.0.113.1{{ $json.trick }}"`:                             notPublic,
		`"url": "=http://10.0.0.1:80{{ $json.digit }}"`:                             notPublic,
		`"url": "http://203.0.113.1/moved"`:                                         notPublic,
		`"url": "http://203.0.113.1/", ` + paging:                                   notPublic,
		`"url": "={{ $json.public }}", ` + bearer:                                   "would get the credential",
		`"url": "http://203.0.113.1/", "options": {"proxy": "={{ $json.public }}"}`: "untrusted data cannot be a proxy",
	} {
		if got := runAfterAReply(t, parameters); !strings.Contains(got, want) || !strings.Contains(got, "trustInput") {
			t.Errorf("%s: got %q, want %q", parameters, got, want)
		}
		if got := runAfterAReply(t, parameters+`, "trustInput": true`); got != "" {
			t.Errorf("%s, with trustInput: %s", parameters, got)
		}
	}
}

func TestUntrustedDataMayChooseAPathOrAPublicHost(t *testing.T) {
	for _, parameters := range []string{
		`"url": "={{ $json.public }}"`,
		`"url": "=http://10.0.0.1:8080{{ $json.path }}"`,
		`"url": "=http://10.0.0.1/?next={{ $json.private }}"`,
		`"url": "={{ 'http://10.0.0.1' }}/{{ $json.trick }}", ` + bearer,
		`"url": "={{ $json.own }}", ` + bearer,
	} {
		if got := runAfterAReply(t, parameters); got != "" {
			t.Errorf("%s: %s", parameters, got)
		}
	}
}
