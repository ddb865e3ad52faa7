# Claude Code finds what lacks tests, and Codex writes them.
#
#   nightherd run examples/cli-execute/two-agents.yaml --input '{"repo": "examples/sample"}'
nodes:
  - name: Start
    type: manualTrigger

  - name: Find
    type: cliExecute
    parameters:
      command: claude
      args:
        - -p
        - Which functions or scripts here have no tests?
        - --setting-sources=
        - --output-format=json
        - '--json-schema={"type": "object", "properties": {"untested": {"type": "array", "items": {"type": "string"}}}, "required": ["untested"]}'
      outputFormat: json
      timeout: 300
      maxMemoryMB: 2048
      additionalMounts:
        - {source: "{{ $json.repo }}", destination: /workspace}
      env:
        ANTHROPIC_API_KEY: "{{ $credentials.anthropicApi.apiKey }}"
        ANTHROPIC_BASE_URL: "{{ $credentials.anthropicApi.url ?? 'https://api.anthropic.com' }}"
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1

  # If Find gave no list, the expression throws and Codex never starts.
  - name: Write
    type: cliExecute
    parameters:
      command: codex
      args:
        - exec
        - --dangerously-bypass-approvals-and-sandbox
        - --config=openai_base_url={{ $credentials.openAiApi.url ?? 'https://api.openai.com/v1' }}
        - --config=analytics.enabled=false
        - --config=features.plugins=false
        - "Write tests for: {{ $json.stdout.structured_output.untested.join(', ') }}"
      timeout: 600
      maxMemoryMB: 2048
      additionalMounts:
        - {source: "{{ $('Start').item.json.repo }}", destination: /workspace, readWrite: true}
      env:
        CODEX_API_KEY: "{{ $credentials.openAiApi.apiKey }}"
