package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"
)

const (
	// answerTime is how long a step's request is under way, and so open to a fault.
	answerTime = 30 * time.Millisecond
	fileBytes  = 32 << 10
)

// effect is one request that a step has made. It was given a new receipt, and showed that of the step before.
type effect struct{ receipt, after int }

// ledger is the outside world. It notes every effect, so that they are counted outside the database.
type ledger struct {
	url string

	mu       sync.Mutex
	receipts int
	// effects is by the order, and then by the step.
	effects map[int]map[string][]effect
}

func startLedger() *ledger {
	l := &ledger{effects: map[int]map[string][]effect{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{order}/{step}", l.note)
	mux.HandleFunc("GET /file", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, fileBytes)) })
	l.url = httptest.NewServer(mux).URL
	return l
}

func (l *ledger) note(w http.ResponseWriter, r *http.Request) {
	order, orderErr := strconv.Atoi(r.PathValue("order"))
	after, afterErr := strconv.Atoi(r.URL.Query().Get("after"))
	if orderErr != nil || afterErr != nil {
		http.Error(w, "expected an order and a receipt", http.StatusBadRequest)
		return
	}
	l.mu.Lock()
	l.receipts++
	receipt, step := l.receipts, r.PathValue("step")
	if l.effects[order] == nil {
		l.effects[order] = map[string][]effect{}
	}
	l.effects[order][step] = append(l.effects[order][step], effect{receipt, after})
	l.mu.Unlock()

	time.Sleep(answerTime)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"order": %d, "receipt": %d}`, order, receipt)
}

// paidCount returns how many orders have had their first effect.
func (l *ledger) paidCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.effects)
}

func (l *ledger) effectsOf(order int, step string) []effect {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.effects[order][step]
}
