# Claude Code reads a repository that it cannot change.
#
#   nightherd run examples/cli-execute/analyze-with-claude.yaml --input '{"repo": "examples/sample"}'
#
# As a plain command it needs the key in its sandbox, and the host's network. The
# claudeCode node needs neither.
name: Analyze
type: cliExecute
parameters:
  command: claude
  args: [-p, "Read this repository and list its security weaknesses, worst first.", --setting-sources, ""]
  isolationLevel: strict
  networkAccess: host
  timeout: 300
  maxMemoryMB: 2048
  additionalMounts:
    - {source: "{{ $json.repo }}", destination: /workspace}
  env:
    ANTHROPIC_API_KEY: "{{ $credentials.anthropicApi.apiKey }}"
    ANTHROPIC_BASE_URL: "{{ $credentials.anthropicApi.url ?? 'https://api.anthropic.com' }}"
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
