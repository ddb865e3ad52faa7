# Has Claude Code repair a failing test, and then runs the test itself, with no
# network and no way to change anything. The run fails unless the test passes.
#
#   nightherd run examples/fix-test.yaml --input '{"repo": "examples/sample"}'
nodes:
  - name: Start
    type: manualTrigger

  - name: Fix
    type: claudeCode
    parameters:
      prompt: "`node --test` fails. Repair the code, and leave the tests as they are."
      working_directory: "{{ $json.repo }}"

  - name: Test
    type: cliExecute
    parameters:
      command: node
      args: [--test]
      isolationLevel: strict
      additionalMounts:
        - source: "{{ $('Start').item.json.repo }}"

  - name: Verdict
    type: code
    parameters:
      jsCode: |
        if ($json.exitCode !== 0) throw new Error("the test still fails:\n" + $json.stdout);
        const fix = $('Fix').item.json;
        return { test: "passed", summary: fix.output, tokens: fix.usage.total_tokens };
