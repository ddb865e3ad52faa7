package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// hooked is a server that has the webhook workload. The bench has a network of its own, so
// its ports are free.
type hooked struct {
	cmd    *exec.Cmd
	root   string
	client *http.Client
	served int
}

const benchToken = "the-benchmarks-own-token"

// listen starts a server, and waits until its webhook answers.
func (b *bench) listen(c command, root string) *hooked {
	log, err := os.CreateTemp(filepath.Dir(b.dir), "*.log")
	check(err)
	defer log.Close()
	h := &hooked{cmd: exec.Command(c.args[0], c.args[1:]...), root: root, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}}
	h.cmd.Dir, h.cmd.Env, h.cmd.Stdout, h.cmd.Stderr = b.dir, append(os.Environ(), c.env...), log, log
	check(h.cmd.Start())
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := h.post(1); err == nil {
			h.served++
			return h
		} else if time.Now().After(deadline) {
			h.stop()
			said, _ := os.ReadFile(log.Name())
			check(fmt.Errorf("%w\n%.4000s", err, said))
		}
	}
}

func (h *hooked) stop() {
	_ = h.cmd.Process.Kill() // it may have ended
	_ = h.cmd.Wait()         // it has been killed
}

func (b *bench) ourServer() *hooked {
	dir, err := os.MkdirTemp(filepath.Dir(b.dir), "server")
	check(err)
	check(os.Symlink(workload("webhook.json"), dir+"/webhook.json"))
	return b.listen(command{
		args: []string{testenv.Binary(), "serve", "--workflows", dir}, env: []string{"NIGHTHERD_HOME=" + dir + "/state", "NIGHTHERD_TOKEN=" + benchToken},
	}, "http://127.0.0.1:5757")
}

func (b *bench) n8nServer() *hooked {
	scratch, err := os.MkdirTemp(filepath.Dir(b.dir), "n8n")
	check(err)
	n8n := func(want string, args ...string) command {
		args, env := testenv.N8n(b.n8n, scratch, args...)
		return command{args: args, env: append(env, "N8N_EXPRESSION_ENGINE=legacy"), want: want}
	}
	document, err := os.ReadFile(workload("webhook.json"))
	check(err)
	b.run(n8n("imported 1", "import:workflow", "--input="+b.save(strings.Replace(string(document), "{", `{"id": "hook", `, 1))))
	b.run(n8n("", "publish:workflow", "--id=hook"))
	return b.listen(n8n("", "start"), "http://127.0.0.1:5678")
}

func (h *hooked) fetch(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, h.root+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodGet {
		request.Header.Set("Authorization", "Bearer "+benchToken)
	}
	response, err := h.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}

// post sends one request, whose answer must be right.
func (h *hooked) post(n int) error {
	answer, err := h.fetch(http.MethodPost, "/webhook/bench", fmt.Sprintf(`{"n": %d}`, n))
	if want := fmt.Sprintf(`{"v":%d}`, 2*n); err == nil && answer != want {
		err = fmt.Errorf("%s answered %.300s, not %s", h.root, answer, want)
	}
	return err
}

// load keeps some connections busy for a while, and returns the requests a second and their
// median time in milliseconds.
func (h *hooked) load(connections int, duration time.Duration) (rate, median float64) {
	times, began := make([][]float64, connections), time.Now()
	var callers sync.WaitGroup
	for i := range times {
		callers.Go(func() {
			for sent := time.Now(); sent.Sub(began) < duration; sent = time.Now() {
				check(h.post(len(times[i])))
				times[i] = append(times[i], time.Since(sent).Seconds()*1000)
			}
		})
	}
	callers.Wait()
	all := slices.Concat(times...)
	h.served += len(all)
	return float64(len(all)) / time.Since(began).Seconds(), middle(all)
}

func middle(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// webhook compares the two servers in turns. Both save every execution, in SQLite.
func (b *bench) webhook() {
	const throughput, latency = "Webhook requests a second, to n8n's", "n8n's median time for a request, to ours"
	if b.n8n == "" {
		b.unmeasured(throughput, "tools/n8n/install.sh installs n8n")
		b.unmeasured(latency, "tools/n8n/install.sh installs n8n")
		return
	}
	servers := [2]*hooked{b.ourServer(), b.n8nServer()}
	var rates, medians [2][]float64
	for _, h := range servers {
		defer h.stop()
		h.load(10, 5*time.Second) // to warm it up
	}
	for range 5 {
		for i, h := range servers {
			time.Sleep(time.Second) // n8n saves an execution after it has answered
			_, median := h.load(1, 2*time.Second)
			rate, _ := h.load(10, 3*time.Second)
			rates[i], medians[i] = append(rates[i], rate), append(medians[i], median)
		}
	}
	metrics, err := servers[0].fetch(http.MethodGet, "/metrics", "")
	if saved := fmt.Sprintf("nightherd_executions{status=\"success\"} %d\n", servers[0].served); err != nil || !strings.Contains(metrics, saved) {
		check(fmt.Errorf("not all of %d executions were saved (%w)\n%.600s", servers[0].served, err, metrics))
	}
	b.atLeast(throughput, middle(rates[0])/middle(rates[1]), 15, "×", fmt.Sprintf("%.0f / %.0f, on 10 connections", middle(rates[0]), middle(rates[1])))
	b.atLeast(latency, middle(medians[1])/middle(medians[0]), 5, "×", ratio(middle(medians[1]), middle(medians[0]))+", on one")
}

// idle measures a server that has answered one request, and then had nothing to do.
func (b *bench) idle() {
	const rest = 15 * time.Second
	h := b.ourServer()
	defer h.stop()
	time.Sleep(rest)
	b.atMost("An idle server's resident memory", h.resident(), 50, " MB", fmt.Sprintf("after one request and %v", rest))
}

// resident returns the server's memory in megabytes.
func (h *hooked) resident() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.cmd.Process.Pid))
	check(err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	check(err)
	return kibibytes * 1024 / 1e6
}
