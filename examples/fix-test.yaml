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
      prompt: "`sh test.sh` fails. Repair the code, and leave the test as it is."
      working_directory: "{{ $json.repo }}"

  - name: Test
    type: cliExecute
    parameters:
      command: sh
      args: [test.sh]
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
