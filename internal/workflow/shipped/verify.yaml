# The verdict on a branch or on the working tree, with no agent.
#
#   nightherd run verify.yaml --input '{"ref": "my-branch"}'
#
# Without ref it judges the working tree. The input may also have: verify, repository, base, protect, include, programs,
# allow_packages, allow_test_edits, allow_edits_to, allow_failing, require_proof, junit and project.
name: verify
settings: {executionOrder: v1}
nodes:
  - {name: Start, type: manualTrigger}

  - name: Workspace
    type: workspace
    parameters:
      repository: "{{ $json.repository ?? '.' }}"
      ref: "{{ $json.ref }}"
      uncommitted: "={{ !$json.ref }}"
      compare_with: "{{ $json.base || 'auto' }}"
      as_change: true
      include: "{{ $json.include ?? [] }}"
      programs: "{{ $json.programs ?? [] }}"
      allow_packages: "{{ $json.allow_packages ?? false }}"
      project: "{{ $json.project }}"

  - name: Verify
    type: verify
    parameters:
      command: "{{ $('Start').first().json.verify }}"
      protect: "{{ $('Start').first().json.protect ?? [] }}"
      allow_test_edits: "{{ $('Start').first().json.allow_test_edits ?? false }}"
      allow_edits_to: "{{ $('Start').first().json.allow_edits_to ?? [] }}"
      allow_failing: "{{ $('Start').first().json.allow_failing ?? [] }}"
      require_proof: "{{ $('Start').first().json.require_proof ?? false }}"
      junit: "{{ $('Start').first().json.junit ?? [] }}"

  - name: Passed
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.passed }}", operator: {type: boolean, operation: "true"}}

  - {name: Done, type: noOp}

  - name: Give up
    type: stopAndError
    parameters: {errorMessage: "={{ $json.reason }}"}

connections:
  Start: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Verify}]]}
  Verify: {main: [[{node: Passed}]]}
  Passed: {main: [[{node: Done}], [{node: Give up}]]}
