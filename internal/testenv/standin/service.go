package standin

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
)

type object = map[string]any

// textField returns a field that is a string, or "".
func textField(o object, name string) string {
	text, _ := o[name].(string)
	return text
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // The client may have gone.
}

// Call is a request that a service received.
type Call struct {
	Method, Target string
	Body           map[string]any
}

// service is what the models of APIs share: a log of the requests, and a queue of faults.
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

// Fail queues faults. Each of them answers one of the next requests, in place of the service.
func (s *service) Fail(faults ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Fault returns a fault that answers with JSON. The headers are given as alternating names and values.
func Fault(status int, body any, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		writeJSON(w, status, body)
	}
}

// HangUp is a fault that takes the request and gives no answer.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// serve logs a request and, unless a fault is due, calls handle with the lock held.
func (s *service) serve(w http.ResponseWriter, r *http.Request, handle func(body object)) {
	body := object{}
	_ = json.NewDecoder(r.Body).Decode(&body) // There may be no body.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, Call{Method: r.Method, Target: r.RequestURI, Body: body})
	if len(s.faults) == 0 {
		handle(body)
		return
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	fault(w, r)
}
