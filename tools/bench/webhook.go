package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// webhook compares nightherd's server with n8n's, in turns. Both save every execution in SQLite.
func (b *bench) webhook() {
	const (
		throughput = "Webhook requests a second, to n8n's"
		latency    = "n8n's median time for a request, to ours"
	)
	if b.n8n == "" {
		b.needsN8n(throughput)
		b.needsN8n(latency)
		return
	}
	ours := &webhookSamples{server: b.startNightherd(b.webhookWorkflows())}
	defer ours.stop()
	n8n := &webhookSamples{server: b.startN8n()}
	defer n8n.stop()

	ours.warmUp()
	n8n.warmUp()
	for range 5 {
		ours.takeSample()
		n8n.takeSample()
	}
	must(ours.checkAllSaved())

	ourRate := median(ours.rates)
	n8nRate := median(n8n.rates)
	b.atLeast(throughput, ourRate/n8nRate, 25, "×", fmt.Sprintf("%.0f / %.0f, on 10 connections", ourRate, n8nRate))
	ourMs := median(ours.latencies)
	n8nMs := median(n8n.latencies)
	b.atLeast(latency, n8nMs/ourMs, 5, "×", describeRatio(n8nMs, ourMs)+", on one")
}

// webhookSamples is a server, with what has been measured of it in each round.
type webhookSamples struct {
	*server
	// rates holds requests a second on 10 connections, and latencies holds median milliseconds on one.
	rates, latencies []float64
}

func (w *webhookSamples) warmUp() { w.load(10, 5*time.Second) }

func (w *webhookSamples) takeSample() {
	time.Sleep(time.Second) // n8n saves an execution after it has answered, and this lets it catch up.
	_, latency := w.load(1, 2*time.Second)
	w.latencies = append(w.latencies, latency)
	rate, _ := w.load(10, 3*time.Second)
	w.rates = append(w.rates, rate)
}

// checkAllSaved fails unless nightherd has stored a successful execution for every request.
func (s *server) checkAllSaved() error {
	metrics, err := s.fetch(http.MethodGet, "/metrics", "")
	if err != nil {
		return err
	}
	if !strings.Contains(metrics, fmt.Sprintf("nightherd_executions{status=\"success\"} %d\n", s.served)) {
		return fmt.Errorf("not all of %d executions were saved\n%.600s", s.served, metrics)
	}
	return nil
}

// idle measures a server that has answered one request, and then had nothing to do.
func (b *bench) idle() {
	const rest = 15 * time.Second
	s := b.startNightherd(b.webhookWorkflows())
	defer s.stop()
	time.Sleep(rest)
	b.atMost("An idle server's resident memory", s.residentMegabytes(), 50, " MB", fmt.Sprintf("after one request and %v", rest))
}
