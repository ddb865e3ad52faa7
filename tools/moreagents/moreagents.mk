.PHONY: test-agents

# The nodes for Gemini CLI, Copilot, OpenCode and Continue against the pinned real CLIs.
test-agents: setup
	@. tools/install.sh && npm_install tools/moreagents
	go test -count=1 -timeout 30m -parallel 2 -tags moreagents -run '^TestMoreAgents' ./e2e
