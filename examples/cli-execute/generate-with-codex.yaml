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
    - --config=openai_base_url={{ $credentials.openAiApi.url ?? 'https://api.openai.com/v1' }}
    - --config=analytics.enabled=false
    - --config=features.plugins=false
    - Make every script here refuse missing arguments with a usage message.
  timeout: 600
  maxMemoryMB: 2048
  additionalMounts:
    - {source: "{{ $json.repo }}", destination: /project, readWrite: true}
  workDir: /project
  env:
    CODEX_API_KEY: "{{ $credentials.openAiApi.apiKey }}"
