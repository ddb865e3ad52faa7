package sandbox

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

type server struct {
	address  string
	port     int
	requests atomic.Int32
}

func serve(t *testing.T) *server {
	s := &server{}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.requests.Add(1)
		fmt.Fprint(w, "hello")
	}))
	t.Cleanup(listening.Close)
	s.address, s.port = listening.Listener.Addr().String(), listening.Listener.Addr().(*net.TCPAddr).Port
	return s
}

func TestNetworkModes(t *testing.T) {
	t.Parallel()
	named, other := serve(t), serve(t)
	for mode, want := range map[Network]string{
		Host:      "truetruetrue",
		Isolated:  "falsefalsetrue",
		Loopback:  "truefalsetrue",
		Allowlist: "falsefalsetrue",
	} {
		got := run(t, Spec{
			Network: mode, Ports: []int{named.port}, Programs: probing()[:1],
			Args: sh(fmt.Sprintf(`"$@" dial tcp %s; "$@" dial tcp %s; "$@" listen`, named.address, other.address), probing()...),
		})
		if got.stdout != want || got.Enforced.Network != mode {
			t.Errorf("%s: %v; want %s for the named port, another port and its own server", mode, got, want)
		}
	}
	wantRefusal(t, newRunner(t, Policy{}), Spec{Level: None, Network: Isolated, Args: sh("true")}, "needs a sandbox")
}

func TestAllowlistReachesOnlyItsHosts(t *testing.T) {
	t.Parallel()
	allowed, other := serve(t), serve(t)
	got := run(t, Spec{
		Network: Allowlist, AllowHosts: egress.Rules{must(egress.ParseRule(allowed.address))}, Programs: probing()[:1],
		Args: sh(fmt.Sprintf(`"$@" get http://%s; "$@" get http://%s >&2`, allowed.address, other.address), probing()...),
	})
	if got.stdout != "200 hello" || got.stderr[:3] != "403" {
		t.Errorf("%v", got)
	}
	if other.requests.Load() > 0 || !slices.Equal(got.Refused, []string{other.address}) {
		t.Errorf("%v; refused %q; the other server got %d requests", got, got.Refused, other.requests.Load())
	}
}

// Older kernels cannot close these, so what is reported must be what holds.
func TestUnixSocketsAreClosedExactlyWhenReported(t *testing.T) {
	t.Parallel()
	dir, abstract := tree(t, nil), "@nightherd-test-"+rand.Text()
	for _, address := range []string{abstract, dir + "/s"} {
		defer must(net.Listen("unix", address)).Close()
	}
	for _, level := range []Level{Standard, Strict} {
		for what, address := range map[string]string{"abstract sockets": abstract, "socket files": "/work/s"} {
			got := run(t, Spec{Level: level, Mounts: writable(dir), Args: probing("dial", "unix", address)})
			if closed := slices.Contains(got.Enforced.Landlock, what); got.stdout != fmt.Sprint(!closed) {
				t.Errorf("%s, %s: %v, but it reports %q", level, what, got, got.Enforced.Landlock)
			}
		}
	}
}
