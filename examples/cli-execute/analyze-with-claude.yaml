# Claude Code reads a repository that it cannot change.
#
#   nightherd run examples/cli-execute/analyze-with-claude.yaml --input '{"repo": "examples/sample"}'
#
# The command is lent your login, which stays outside the sandbox. The empty allow-list
# leaves it the model and no other host.
name: Analyze
type: cliExecute
parameters:
  command: claude
  args: [-p, "Read this repository and list its security weaknesses, worst first.", --setting-sources, ""]
  isolationLevel: strict
  networkAccess: allowlist
  timeout: 300
  maxMemoryMB: 2048
  additionalMounts:
    - {source: "{{ $json.repo }}", destination: /workspace}
