package standin

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
)

// Call is a request that a service received.
type Call struct {
	Method, Target string
	Body           map[string]any
}

// service is what the models of APIs share: a log, and faults to order.
type service struct {
	mu     sync.Mutex
	calls  []Call
	faults []http.HandlerFunc
}

// Calls returns the requests so far.
func (s *service) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Fail has the next requests answered by faults, one each.
func (s *service) Fail(faults ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Fault returns a fault that answers with JSON, and with headers given as names and values.
func Fault(status int, body any, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		reply(w, status, body)
	}
}

// HangUp is a fault that takes the request and gives no answer.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// serve logs a request and, unless a fault is due, calls handle with the lock held.
func (s *service) serve(w http.ResponseWriter, r *http.Request, handle func(body object)) {
	body := object{}
	_ = json.NewDecoder(r.Body).Decode(&body) // there may be none
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, Call{r.Method, r.RequestURI, body})
	if len(s.faults) == 0 {
		handle(body)
		return
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	fault(w, r)
}
