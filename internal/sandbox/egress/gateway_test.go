package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

func TestGatewayAddsTheKeyOnModelPathsOnly(t *testing.T) {
	const key = "sk-the-real-key"
	var seen []string
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.URL.Path+" "+r.Header.Get("X-Api-Key")+r.Header.Get("Authorization"))
		w.Header().Set("X-Echo", key)
		http.Error(w, "the key "+key+" is over its quota", http.StatusTooManyRequests)
	}))
	defer api.Close()
	g := &Gateway{
		Paths: []string{"/v1/messages"}, Placeholder: "placeholder", Redactor: &secret.Redactor{},
		Authorize: func(context.Context) (http.Header, error) { return http.Header{"X-Api-Key": {key}}, nil },
	}
	g.Upstream, _ = url.Parse(api.URL + "/prefix")
	g.Redactor.Add(key)

	for _, tt := range []struct {
		method, path, key string
		want              int
	}{
		{http.MethodPost, "/api/oauth/profile", "placeholder", http.StatusNotFound},
		{http.MethodPost, "/v1/messages/../files", "placeholder", http.StatusNotFound},
		{http.MethodPost, "/v1%2fmessages", "placeholder", http.StatusNotFound},
		{http.MethodGet, "/v1/messages", "placeholder", http.StatusNotFound},
		{http.MethodPost, "/v1/messages", "another", http.StatusUnauthorized},
		{http.MethodPost, "/v1/messages?beta=true", "placeholder", http.StatusTooManyRequests},
	} {
		request, reply := httptest.NewRequest(tt.method, tt.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+tt.key)
		g.ServeHTTP(reply, request)
		if all := fmt.Sprint(reply.Header(), reply.Body); reply.Code != tt.want || strings.Contains(all, key) {
			t.Errorf("%+v: got %d %s", tt, reply.Code, all)
		}
	}
	if want := []string{"/prefix/v1/messages " + key}; !slices.Equal(seen, want) || g.Last().Status != http.StatusTooManyRequests {
		t.Errorf("the API saw %q, want %q; the last outcome is %+v", seen, want, g.Last())
	}
}

// fakeAPI answers a gateway's requests without a network, so that tests can use a fake clock.
type fakeAPI func(*http.Request) (*http.Response, error)

func (api fakeAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := api(r)
	if reply != nil {
		reply.Request = r
	}
	return reply, err
}

// replyWith returns an API that always gives one reply. Headers follow as names and values.
func replyWith(status int, body string, headers ...string) fakeAPI {
	return func(*http.Request) (*http.Response, error) {
		reply := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		for pair := range slices.Chunk(headers, 2) {
			reply.Header.Set(pair[0], pair[1])
		}
		return reply, nil
	}
}

func streamOf(events ...string) fakeAPI {
	return replyWith(http.StatusOK, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n", "Content-Type", "text/event-stream")
}

func failWith(err error) fakeAPI {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

// spy is the meter and the client of one gateway.
type spy struct {
	*Gateway
	attempts       []time.Time
	outcomes       []Outcome
	outages        []string
	lastAlive      time.Time
	longestSilence time.Duration
}

func newSpy(t *testing.T, api fakeAPI) *spy {
	s := &spy{lastAlive: time.Now()}
	s.Gateway = &Gateway{
		Upstream:    &url.URL{Scheme: "https", Host: "api.example"},
		Paths:       []string{"/v1/messages"},
		Placeholder: "placeholder",
		Redactor:    &secret.Redactor{},
		Meter:       s,
		Authorize:   func(context.Context) (http.Header, error) { return http.Header{"X-Api-Key": {"key"}}, nil },
		OnOutage:    func(cause string) { s.outages = append(s.outages, cause) },
		Transport: fakeAPI(func(r *http.Request) (*http.Response, error) {
			if body, _ := io.ReadAll(r.Body); string(body) != "the prompt" {
				t.Errorf("attempt %d has the body %q", len(s.attempts), body)
			}
			s.attempts = append(s.attempts, time.Now())
			return api(r)
		}),
	}
	return s
}

func (s *spy) Begin(context.Context, string, int64) (Call, error) { return s, nil }
func (s *spy) Estimate() budget.Usage                             { return budget.Usage{} }
func (s *spy) Used(budget.Charge)                                 {}
func (s *spy) End(outcome Outcome)                                { s.outcomes = append(s.outcomes, outcome) }

func (s *spy) Alive() {
	s.longestSilence = max(s.longestSilence, time.Since(s.lastAlive))
	s.lastAlive = time.Now()
}

// clientReply records a reply, and counts the interim ones before it.
type clientReply struct {
	*httptest.ResponseRecorder
	interims int
}

func (r *clientReply) WriteHeader(status int) {
	if status == http.StatusProcessing {
		r.interims++
		return
	}
	r.ResponseRecorder.WriteHeader(status)
}

func (s *spy) post(ctx context.Context) *clientReply {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/messages", strings.NewReader("the prompt"))
	request.Header.Set("X-Api-Key", "placeholder")
	reply := &clientReply{ResponseRecorder: httptest.NewRecorder()}
	s.ServeHTTP(reply, request)
	return reply
}

// downFor returns an API that fails for some time from now, and then answers "fine".
func downFor(duration time.Duration, failure fakeAPI) fakeAPI {
	end := time.Now().Add(duration)
	return func(r *http.Request) (*http.Response, error) {
		if time.Now().Before(end) {
			return failure(r)
		}
		return replyWith(http.StatusOK, "fine")(r)
	}
}

func TestAnOutageOfTwelveMinutesIsOneSuccessfulCall(t *testing.T) {
	brokenStream := func(r *http.Request) (*http.Response, error) {
		reply, _ := streamOf(`{"type": "message_start"}`)(r)
		reply.Body = io.NopCloser(io.MultiReader(reply.Body, iotest.ErrReader(io.ErrUnexpectedEOF)))
		return reply, nil
	}
	const overloaded = `{"type": "error", "error": {"type": "overloaded_error"}}`
	const failed = `{"type": "response.failed", "response": {"error": {"code": "server_is_overloaded"}}}`
	for name, failure := range map[string]fakeAPI{
		"overload":             replyWith(statusOverloaded, "Overloaded", shouldRetryHeader, "false"),
		"overload as a 429":    replyWith(http.StatusTooManyRequests, "The engine is currently overloaded"),
		"a server error":       replyWith(http.StatusInternalServerError, ""),
		"a load balancer":      replyWith(http.StatusBadGateway, "<html>"),
		"a refused connection": failWith(syscall.ECONNREFUSED),
		"no name server":       failWith(&net.DNSError{IsTimeout: true}),
		"Anthropic's stream":   streamOf(`{"type": "message_start"}`, overloaded),
		"OpenAI's stream":      streamOf(`{"type": "response.created"}`, failed),
		"a broken stream":      brokenStream,
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSpy(t, downFor(12*time.Minute, failure))
			reply := s.post(t.Context())
			if reply.Body.String() != "fine" || len(s.outcomes) != 1 || s.outcomes[0].Status != http.StatusOK {
				t.Errorf("%s: the client got %q, and the meter %+v", name, reply.Body, s.outcomes)
			}
			if len(s.attempts) > 45 || len(s.outages) != 1 {
				t.Errorf("%s: %d attempts, and the reports %q", name, len(s.attempts), s.outages)
			}
			if s.longestSilence > aliveInterval || reply.interims < 40 {
				t.Errorf("%s: silent for %v, with %d interim replies", name, s.longestSilence, reply.interims)
			}
		})
	}
}

func TestWhatWaitingCannotMendIsNotRepeated(t *testing.T) {
	for name, failure := range map[string]fakeAPI{
		"a bad key":              replyWith(http.StatusUnauthorized, "invalid x-api-key"),
		"a bad request":          replyWith(http.StatusBadRequest, "overloaded is not a parameter"),
		"a usage limit":          replyWith(http.StatusTooManyRequests, "usage limit"),
		"an error marked final":  replyWith(http.StatusInternalServerError, "", shouldRetryHeader, "false"),
		"a wait of hours":        replyWith(http.StatusServiceUnavailable, "", "Retry-After", "7200"),
		"an unknown host":        failWith(&net.DNSError{IsNotFound: true}),
		"a bad certificate":      failWith(&tls.CertificateVerificationError{Err: errors.New("unknown authority")}),
		"a port out of range":    failWith(&net.OpError{Op: "dial", Err: &net.AddrError{Err: "invalid port"}}),
		"a bad custom header":    failWith(errors.New(`net/http: invalid header field name "X Team"`)),
		"a proxy's refusal":      failWith(errors.New("Proxy Authentication Required")),
		"an error after content": streamOf(`{"type": "content_block_start"}`, `{"error": {"type": "overloaded_error"}}`),
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSpy(t, failure)
			s.post(t.Context())
			if len(s.attempts) != 1 || len(s.outcomes) != 1 || len(s.outages) > 0 {
				t.Errorf("%s: %d attempts, the outcomes %+v and the reports %q", name, len(s.attempts), s.outcomes, s.outages)
			}
		})
	}
}

func TestAStreamArrivesWholeAfterItsStartWasRead(t *testing.T) {
	events := []string{`{"type": "message_start"}`, `{"type": "content_block_start"}`, strings.Repeat("x", 100_000)}
	reply := newSpy(t, streamOf(events...)).post(t.Context())
	if want := "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"; reply.Body.String() != want {
		t.Errorf("got %d bytes, want %d", reply.Body.Len(), len(want))
	}
}

func TestTheWaitEndsAtTheDeadlineOrAfterFifteenMinutes(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, time.Hour: maxOutage} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			s := newSpy(t, replyWith(statusOverloaded, "Overloaded"))
			s.Deadline = start.Add(timeout)
			for range 2 { // the client's own retry does not start the wait again
				reply := s.post(t.Context())
				if reply.Code != statusOverloaded || time.Since(start) != want {
					t.Errorf("got status %d after %v, want %v", reply.Code, time.Since(start), want)
				}
			}
		})
	}
}

func TestOnlyAnAddressThatNeverAnsweredIsGivenUpEarly(t *testing.T) {
	for name, tt := range map[string]struct {
		failure       fakeAPI
		reachedBefore bool
		want          time.Duration
	}{
		"nothing listens":                {failWith(syscall.ECONNREFUSED), false, maxFirstRefusal},
		"nothing listens any more":       {failWith(syscall.ECONNREFUSED), true, maxOutage},
		"the name is not known any more": {failWith(&net.DNSError{IsNotFound: true}), true, maxOutage},
		"the network is down":            {failWith(syscall.ENETUNREACH), false, maxOutage},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			s := newSpy(t, tt.failure)
			s.Attended = true
			s.ReachedBefore = tt.reachedBefore
			s.post(t.Context())
			if waited := time.Since(start); waited != tt.want {
				t.Errorf("%s: it waited for %v, want %v", name, waited, tt.want)
			}
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, asDate := range []bool{false, true} {
			after := "90"
			if asDate {
				after = time.Now().Add(90 * time.Second).UTC().Format(http.TimeFormat)
			}
			s := newSpy(t, downFor(time.Second, replyWith(http.StatusServiceUnavailable, "", "Retry-After", after)))
			s.post(t.Context())
			if len(s.attempts) != 2 || s.attempts[1].Sub(s.attempts[0]) != 90*time.Second {
				t.Errorf("Retry-After %s: attempts at %v", after, s.attempts)
			}
		}
	})
}

func TestAClientThatLeavesDuringAnOutageEndsAsAFailedCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSpy(t, replyWith(statusOverloaded, "Overloaded"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		s.post(ctx)
		if len(s.outcomes) != 1 || s.outcomes[0].Status != statusOverloaded {
			t.Errorf("the meter got %+v", s.outcomes)
		}
	})
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	for name, tt := range map[string]struct {
		accepted                 string
		renewalErrors            []error
		wantStatus, wantRenewals int
	}{
		"the new token works":       {"token 1", nil, http.StatusOK, 1},
		"the new token is refused":  {"none", nil, http.StatusUnauthorized, 1},
		"the login is dead":         {"token 1", []error{errors.New("expired")}, http.StatusUnauthorized, 0},
		"the sign-in server is out": {"token 1", []error{ErrSignInUnavailable, ErrSignInUnavailable}, http.StatusOK, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSpy(t, func(r *http.Request) (*http.Response, error) {
				if r.Header.Get("X-Api-Key") == tt.accepted {
					return replyWith(http.StatusOK, "fine")(r)
				}
				return replyWith(http.StatusUnauthorized, "expired")(r)
			})
			renewals := 0
			s.Authorize = func(context.Context) (http.Header, error) {
				return http.Header{"X-Api-Key": {fmt.Sprint("token ", renewals)}}, nil
			}
			s.Renew = func(context.Context, http.Header) error {
				if len(tt.renewalErrors) > 0 {
					err := tt.renewalErrors[0]
					tt.renewalErrors = tt.renewalErrors[1:]
					return err
				}
				renewals++
				return nil
			}
			reply := s.post(t.Context())
			if reply.Code != tt.wantStatus || renewals != tt.wantRenewals || len(s.outcomes) != 1 {
				t.Errorf("%s: status %d after %d renewals; the meter got %+v", name, reply.Code, renewals, s.outcomes)
			}
		})
	}
}
