package forges

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// hookPath is where the front takes the deliveries of a repository's webhook.
const hookPath = "/test-webhook/"

// front stands before a forge, as a proxy would. It lets each test see and disturb the requests for its own
// repository, and keeps the deliveries of its webhook.
type front struct {
	*httptest.Server
	forge http.Handler

	mu sync.Mutex
	// watched holds the traffic of each repository, by its name.
	watched map[string]*traffic
}

func startFront(forge http.Handler) *front {
	f := &front{forge: forge, watched: map[string]*traffic{}}
	f.Server = httptest.NewServer(f)
	return f
}

func (f *front) watch(t testing.TB, name string) *traffic {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watched[name] = &traffic{t: t}
	return f.watched[name]
}

func (f *front) trafficOf(r *http.Request) *traffic {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, t := range f.watched {
		if strings.Contains(r.URL.Path, name) {
			return t
		}
	}
	return &traffic{}
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// GitHub and nginx both refuse this.
	if len(r.Header.Values("Authorization")) > 1 {
		http.Error(w, `Duplicate header: "Authorization"`, http.StatusBadRequest)
		return
	}
	t := f.trafficOf(r)
	if strings.HasPrefix(r.URL.Path, hookPath) {
		body, _ := io.ReadAll(r.Body) // A body that was cut short fails the test that reads it.
		t.deliver(string(body), r.Header)
		return
	}
	if fault := t.takeFault(r); fault != nil {
		fault(w, r, f.forge)
		return
	}
	f.forge.ServeHTTP(w, r)
}

// Fault answers a request in the forge's place. It may pass the request on to the forge.
type Fault func(w http.ResponseWriter, r *http.Request, forge http.Handler)

// Unavailable is a fault with which the forge never sees the request.
func Unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

// LostAnswer is a fault with which the forge carries the request out, and the client hears of an error.
func LostAnswer(w http.ResponseWriter, r *http.Request, forge http.Handler) {
	forge.ServeHTTP(httptest.NewRecorder(), r)
	w.WriteHeader(http.StatusBadGateway)
}

// Delivery is a request that a forge has made to a webhook.
type Delivery struct {
	Body string
	// Headers has names and values in turn.
	Headers []string
}

// traffic is what passes the front for one repository.
type traffic struct {
	t          testing.TB
	mu         sync.Mutex
	faults     []pendingFault
	deliveries []Delivery
}

type pendingFault struct {
	method, part string
	fault        Fault
}

// FailNext has a fault answer the next request with the given method whose path or query has the given part.
// The test fails if there is none.
func (t *traffic) FailNext(method, part string, fault Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = append(t.faults, pendingFault{method: method, part: part, fault: fault})
	t.t.Cleanup(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, unused := range t.faults {
			t.t.Errorf("there was no request %s …%s… to fail", unused.method, unused.part)
		}
		t.faults = nil
	})
}

func (t *traffic) takeFault(r *http.Request) Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, pending := range t.faults {
		if r.Method == pending.method && strings.Contains(r.RequestURI, pending.part) {
			t.faults = slices.Delete(t.faults, i, i+1)
			return pending.fault
		}
	}
	return nil
}

func (t *traffic) deliver(body string, header http.Header) {
	delivery := Delivery{Body: body}
	for name := range header {
		if strings.HasPrefix(name, "X-") {
			delivery.Headers = append(delivery.Headers, name, header.Get(name))
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deliveries = append(t.deliveries, delivery)
}

// NextDelivery waits for a delivery of the repository's webhook whose body has the given text. It returns the
// oldest such one, and never returns that again. The test then sends it on, as often as it likes.
func (t *traffic) NextDelivery(text string) (next Delivery) {
	t.t.Helper()
	testenv.Await(t.t, "a delivery with "+text, func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		i := slices.IndexFunc(t.deliveries, func(d Delivery) bool { return strings.Contains(d.Body, text) })
		if i >= 0 {
			next = t.deliveries[i]
			t.deliveries = slices.Delete(t.deliveries, i, i+1)
		}
		return i >= 0
	})
	return next
}
