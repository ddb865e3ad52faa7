package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The servers listen on their default ports, which are free because the benchmark has its own network.
const (
	nightherdURL = "http://127.0.0.1:5757"
	n8nURL       = "http://127.0.0.1:5678"
)

const benchToken = "the-benchmarks-own-token"

// server is a running nightherd or n8n. It has a webhook at /webhook/bench, which doubles a number.
type server struct {
	cmd    *exec.Cmd
	url    string
	client *http.Client
	// env holds the variables that the server was given.
	env []string
	// served counts the webhook's requests at the start and in [server.load].
	served int
}

// webhookWorkflows returns a new folder of workflows, which holds the webhook workload.
func (b *bench) webhookWorkflows() string {
	dir := b.tempDir("workflows")
	must(os.Symlink(workloadPath("webhook.json"), dir+"/webhook.json"))
	return dir
}

// startNightherd serves a folder of workflows, with a new state folder.
func (b *bench) startNightherd(workflows string, env ...string) *server {
	serve := nightherd("serve", "--workflows", workflows).withEnv(env...)
	serve = serve.withEnv("NIGHTHERD_HOME="+b.tempDir("server")+"/state", "NIGHTHERD_TOKEN="+benchToken)
	return b.startServer(serve, nightherdURL)
}

func (b *bench) startN8n() *server {
	home := b.tempDir("n8n")
	b.importIntoN8n(home, "hook", readWorkload("webhook.json"))
	b.run(b.n8nCommand(home, "publish:workflow", "--id=hook"))
	return b.startServer(b.n8nCommand(home, "start"), n8nURL)
}

// startServer returns once the server's webhook has answered one request.
func (b *bench) startServer(c command, url string) *server {
	log, err := os.CreateTemp(b.scratch, "*.log")
	must(err)
	defer log.Close()
	s := &server{
		cmd:    b.prepare(c),
		url:    url,
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}},
		env:    c.env,
	}
	s.cmd.Stdout = log
	s.cmd.Stderr = log
	must(s.cmd.Start())
	if err := s.awaitWebhook(); err != nil {
		s.stop()
		output, _ := os.ReadFile(log.Name())
		must(fmt.Errorf("%w\n%.4000s", err, output))
	}
	s.served++
	return s
}

func (s *server) awaitWebhook() error {
	deadline := time.Now().Add(10 * time.Minute)
	for {
		err := s.callWebhook(1)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (s *server) stop() { kill(s.cmd) }

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // This fails only if the process has ended.
	_ = cmd.Wait()         // The error only reports the signal.
}

// fetch returns the body of a response, whatever its status. Only the webhook is called without the token.
func (s *server) fetch(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if !strings.HasPrefix(path, "/webhook/") {
		request.Header.Set("Authorization", "Bearer "+benchToken)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}

// callAPI makes a request to a path below /api/v1, and decodes the response into reply.
func (s *server) callAPI(method, path, body string, reply any) {
	answer, err := s.fetch(method, "/api/v1"+path, body)
	must(err)
	must(json.Unmarshal([]byte(answer), reply))
}

// callWebhook sends one request, and fails unless the answer is right.
func (s *server) callWebhook(n int) error {
	answer, err := s.fetch(http.MethodPost, "/webhook/bench", fmt.Sprintf(`{"n": %d}`, n))
	if err != nil {
		return err
	}
	if want := fmt.Sprintf(`{"v":%d}`, 2*n); answer != want {
		return fmt.Errorf("%s answered %.300s, not %s", s.url, answer, want)
	}
	return nil
}

// load keeps calling the webhook on several connections for a while, and at least once on each.
func (s *server) load(connections int, duration time.Duration) (requestsPerSecond, medianMs float64) {
	times := make([][]float64, connections)
	began := time.Now()
	var callers sync.WaitGroup
	for i := range times {
		callers.Go(func() {
			for n := 0; n == 0 || time.Since(began) < duration; n++ {
				sent := time.Now()
				must(s.callWebhook(n))
				times[i] = append(times[i], millisecondsSince(sent))
			}
		})
	}
	callers.Wait()
	all := slices.Concat(times...)
	s.served += len(all)
	return float64(len(all)) / time.Since(began).Seconds(), median(all)
}

// residentMegabytes returns how much memory the server is using now.
func (s *server) residentMegabytes() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	must(err)
	match := regexp.MustCompile(`VmRSS:\s*(\d+)`).FindStringSubmatch(string(status))
	kibibytes, err := strconv.ParseFloat(match[1], 64)
	must(err)
	return kibibytesToMegabytes(kibibytes)
}
