# Codex changes a repository. Its own sandbox is switched off, since it is inside ours.
#
#   nightherd run examples/cli-execute/generate-with-codex.yaml --input '{"repo": "examples/sample"}'
name: Generate
type: cliExecute
parameters:
  command: codex
  args:
    - exec
    - --dangerously-bypass-approvals-and-sandbox
    - Make every script here refuse missing arguments with a usage message.
  networkAccess: allowlist
  timeout: 600
  maxMemoryMB: 2048
  additionalMounts:
    - {source: "{{ $json.repo }}", destination: /project, readWrite: true}
  workDir: /project
