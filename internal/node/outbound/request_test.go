package outbound

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

func postWithKey() Request {
	return Request{
		Method: http.MethodPost,
		URL:    address(),
		Header: http.Header{"X-Key": {"k"}, "Content-Type": {"text/plain"}},
		Body:   Bytes([]byte("a")),
	}
}

func TestWhatFollowsARedirect(t *testing.T) {
	for _, tt := range []struct {
		status         int
		location, want string
	}{
		{http.StatusFound, "/b", "GET map[X-Key:[k]] body=false"},
		{http.StatusSeeOther, "//b.test", "GET map[] body=false"},
		{http.StatusTemporaryRedirect, "/b", "POST map[Content-Type:[text/plain] X-Key:[k]] body=true"},
		{http.StatusPermanentRedirect, "//b.test", "POST map[Content-Type:[text/plain]] body=true"},
	} {
		r := postWithKey()
		err := r.followRedirect(tt.status, tt.location)
		got := fmt.Sprintf("%s %v body=%v", r.Method, r.Header, r.Body != nil)
		if err != nil || got != tt.want {
			t.Errorf("%d to %s: got %s, %v; want %s", tt.status, tt.location, got, err, tt.want)
		}
	}
}

func TestABodyWithACredentialStaysWithItsOrigin(t *testing.T) {
	for location, wantRefusal := range map[string]bool{"/b": false, "//b.test": true} {
		r := postWithKey()
		r.Body.Secret = true
		if err := r.followRedirect(http.StatusTemporaryRedirect, location); guard.IsRefusal(err) != wantRefusal {
			t.Errorf("to %s: got %v, want a refusal: %v", location, err, wantRefusal)
		}
	}
}
