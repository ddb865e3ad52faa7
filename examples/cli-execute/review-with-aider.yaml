# Aider reviews one file of a read-only repository. Its flags are from its
# documentation: the tests run this with a stand-in, not with Aider.
#
#   nightherd run examples/cli-execute/review-with-aider.yaml --input '{"repo": "examples/sample", "file": "slug.js"}'
name: Review
type: cliExecute
parameters:
  command: aider
  args:
    - --no-git
    - --yes-always
    - --no-check-update
    - --no-pretty
    - --chat-history-file=/tmp/chat.md
    - --input-history-file=/tmp/input
    - --read={{ $json.file }}
    - --message=Review this file, and say what you would improve.
  timeout: 300
  maxMemoryMB: 1024
  additionalMounts:
    - {source: "{{ $json.repo }}", destination: /repo}
  env:
    ANTHROPIC_API_KEY: "{{ $credentials.anthropicApi.apiKey }}"
