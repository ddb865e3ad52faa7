# Claude Code finds what lacks tests, and Codex writes a test for each, two at a time.
# Both use your logins, which stay outside their sandboxes.
#
#   nightherd run examples/two-agents.yaml --input '{"repo": "examples/sample"}'
nodes:
  - name: Start
    type: manualTrigger

  - name: Find
    type: claudeCode
    parameters:
      prompt: Which functions or scripts here have no tests? Change nothing.
      working_directory: "{{ $json.repo }}"
      output_schema:
        type: object
        properties:
          untested: {type: array, items: {type: string}}
        required: [untested]

  - name: Each
    type: splitOut
    parameters:
      fieldToSplitOut: structured.untested
      options: {destinationFieldName: subject}

  - name: Write
    type: codex
    retryOnFail: true
    parameters:
      prompt: Write a test for {{ $json.subject }}, in a new file.
      working_directory: "{{ $('Start').item.json.repo }}"
      concurrency: 2
