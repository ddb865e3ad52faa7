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
      networkAccess: allowlist
      timeout: 300
      maxMemoryMB: 2048
      additionalMounts:
        - {source: "{{ $json.repo }}", destination: /workspace}

  # If Find gave no list, the expression throws and Codex never starts.
  - name: Write
    type: cliExecute
    parameters:
      command: codex
      args:
        - exec
        - --dangerously-bypass-approvals-and-sandbox
        - "Write tests for: {{ $json.stdout.structured_output.untested.join(', ') }}"
      networkAccess: allowlist
      timeout: 600
      maxMemoryMB: 2048
      additionalMounts:
        - {source: "{{ $('Start').item.json.repo }}", destination: /workspace, readWrite: true}
