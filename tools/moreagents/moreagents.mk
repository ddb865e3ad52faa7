.PHONY: test-agents

# The nodes for Gemini CLI, Copilot, OpenCode, Continue and Aider against the pinned real CLIs.
test-agents: setup
	@. tools/install.sh && npm_install tools/moreagents && need rg ripgrep
	@tools/moreagents/aider.sh
	go test -count=1 -timeout 30m -parallel 2 -tags moreagents -run '^TestMoreAgents' ./e2e
