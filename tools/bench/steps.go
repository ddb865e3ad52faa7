package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// start compares short runs with a bare start of bubblewrap.
func (b *bench) start() {
	const (
		strictStep   = `{"type": "cliExecute", "parameters": {"command": "true", "isolationLevel": "strict"}}`
		furtherSteps = 20
	)
	ms := b.medians(101,
		command{args: []string{"bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"}},
		nightherd("run", workloadPath("three-nodes.json")).printing(`"v": 3`),
		b.chain(strictStep).printing(`"exitCode": 0`),
		b.chain(slices.Repeat([]string{strictStep}, 1+furtherSteps)...).printing(`"exitCode": 0`),
	)
	bwrap, threeNodes, oneStep, manySteps := ms[0], ms[1], ms[2], ms[3]
	b.ratioAtMost("Whole run of three nodes, to bwrap", threeNodes, bwrap, 3)
	b.ratioAtMost("Whole run of one strict step, to bwrap", oneStep, bwrap, 5)
	b.ratioAtMost("Each further strict step, to bwrap", (manySteps-oneStep)/furtherSteps, bwrap, 2.5)
}

const (
	modelKey    = "sk-bench-fake-key"
	modelAnswer = "The turn is over."
)

// agentCLI is an agent whose node is compared with its bare CLI.
type agentCLI struct {
	nodeType, credentialType, modelURL string
	// bare runs the CLI with the same switches that nightherd gives it.
	bare command
	// target is the most that a turn may take, as a multiple of the bare CLI's time.
	target float64
}

func (b *bench) claudeCode(modelURL string) agentCLI {
	// A step finds these settings in its home folder.
	const settings = `{"skipWebFetchPreflight": true,
		"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": "claude-md-and-agents-md"}}}}`
	must(os.MkdirAll(b.scratch+"/.claude", 0o700))
	must(os.WriteFile(b.scratch+"/.claude/settings.json", []byte(settings), 0o600))
	bare := command{
		args: []string{
			"claude", "--print", "--output-format", "stream-json", "--verbose",
			"--dangerously-skip-permissions", "--project-config-root", b.tempDir("claude"), "--strict-mcp-config",
		},
		env: []string{
			"ANTHROPIC_API_KEY=" + modelKey,
			"ANTHROPIC_BASE_URL=" + modelURL,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1",
			"CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS=0",
			"IS_SANDBOX=1",
		},
	}
	return agentCLI{nodeType: "claudeCode", credentialType: "anthropicApi", modelURL: modelURL, bare: bare, target: 1.1}
}

func codex(modelURL string) agentCLI {
	const retries = "request_max_retries=0,stream_max_retries=3"
	provider := fmt.Sprintf(`{name="bench",base_url=%q,env_key="CODEX_API_KEY",wire_api="responses",%s}`, modelURL, retries)
	bare := command{
		args: []string{
			"codex", "exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox",
			"-c", "analytics.enabled=false",
			"-c", "features.plugins=false",
			"-c", "features.unbounded_connection_retries=false",
			"-c", "allow_login_shell=false",
			"-c", "features.shell_snapshot=false",
			"-c", `model_provider="bench"`,
			"-c", "model_providers.bench=" + provider,
			"-",
		},
		env: []string{"CODEX_API_KEY=" + modelKey, "TOKIO_WORKER_THREADS=2"},
	}
	return agentCLI{nodeType: "codex", credentialType: "openAiApi", modelURL: modelURL, bare: bare, target: 1.2}
}

// agents times a turn with one tool call. The bare CLIs keep their home folder from turn to turn.
func (b *bench) agents() {
	model := httptest.NewServer(&scripted.Model{
		Commands: []string{"echo x > file"},
		Answer:   modelAnswer,
		Accept:   scripted.Only(modelKey),
	})
	defer model.Close()
	stateEnv := "NIGHTHERD_HOME=" + b.scratch + "/with-credentials"

	for _, agent := range []agentCLI{b.claudeCode(model.URL), codex(model.URL + "/v1")} {
		// The credential is named after the node's type.
		setCredential := nightherd("credentials", "set", agent.nodeType, "--type", agent.credentialType).withEnv(stateEnv)
		setCredential.stdin = testenv.JSON(map[string]string{"apiKey": modelKey, "url": agent.modelURL})
		b.run(setCredential)

		const nodeFormat = `{"type": %[1]q, "parameters": {"prompt": "Go."}, "credentials": {%[2]q: %[1]q}}`
		step := b.chain(fmt.Sprintf(nodeFormat, agent.nodeType, agent.credentialType)).withEnv(stateEnv)
		agent.bare.stdin = "Go."
		ms := b.medians(61, step.printing(modelAnswer), agent.bare.printing(modelAnswer))
		b.ratioAtMost("One "+agent.nodeType+" turn, to the bare CLI", ms[0], ms[1], agent.target)
	}
}

// output measures the engine's memory while a command prints a gigabyte.
func (b *bench) output() {
	const printer = `{"type": "cliExecute", "parameters": {"command": "yes | head -c 1000000000", "shell": true, "timeout": 600}}`
	// This filter lets the run go on only if all of the output has arrived.
	const proof = `{"type": "filter", "parameters": {"conditions": {"conditions": [
		{"leftValue": "={{ $json.stdoutBytes }}", "rightValue": 1000000000, "operator": {"type": "number", "operation": "equals"}}]}}}`
	b.atMost("Engine's peak memory for 1 GB of output", b.peakMemory(printer, proof), 100, " MB", "one run")
}

// waiting measures the CPU time of a run whose step does nothing. It includes the engine, bubblewrap and
// the supervisor. What two runs of different lengths have in common cancels out.
func (b *bench) waiting() {
	const short, long = 10, 40
	cpuSeconds := func(seconds int) float64 {
		const format = `{"type": "cliExecute", "parameters": {
			"command": "sleep", "args": ["%d"], "isolationLevel": "strict", "timeout": 60}}`
		cmd := b.prepare(b.chain(fmt.Sprintf(format, seconds)))
		must(cmd.Run())
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	b.run(b.chain(`{"type": "noOp"}`)) // This creates the database.
	share := (cpuSeconds(long) - cpuSeconds(short)) / (long - short)
	b.atMost("Share of a core for a run whose step waits", 100*share, 0.5, "%", fmt.Sprintf("from %d s to %d s", short, long))
}
