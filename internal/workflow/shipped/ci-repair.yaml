# A red CI run gets a pull request that repairs it, into the branch that failed.
#
# Change the lines marked EDIT. It needs a githubApi credential with a webhookSecret, and `nightherd serve`.
# Have GitHub send "Workflow runs" events to /webhook/ci-repair.
name: ci-repair
settings: {executionOrder: v1}
nodes:
  - name: Event
    type: githubTrigger
    parameters:
      path: ci-repair
      events: [workflow_run]
      owner: example # EDIT
      repository: shop # EDIT

  # Not for a fork, and not for a repair, which could lead to another without end.
  - name: Red
    type: filter
    parameters:
      conditions:
        combinator: and
        conditions:
          - leftValue: "={{ $json.body.action === 'completed' && $json.body.workflow_run.conclusion === 'failure' }}"
            operator: {type: boolean, operation: "true"}
          - leftValue: "={{ $json.body.workflow_run.head_repository.full_name === $json.body.repository.full_name }}"
            operator: {type: boolean, operation: "true"}
          - leftValue: "={{ $json.body.workflow_run.head_branch.startsWith('nightherd/') }}"
            operator: {type: boolean, operation: "false"}

  # Several of GitHub's workflows may fail on one commit.
  - name: Once
    type: removeDuplicates
    parameters:
      operation: removeItemsSeenInPreviousExecutions
      dedupeValue: "={{ $json.body.workflow_run.head_sha }}"

  - name: Workspace
    type: workspace
    parameters:
      repository: https://github.com/example/shop.git # EDIT
      ref: "{{ $json.body.workflow_run.head_sha }}"
      allow_packages: true

  - name: Before
    type: verify
    parameters:
      command: &check make test # EDIT: what CI runs
      baseline: true

  # What does not fail here is flaky or lies in CI's set-up, and no change could be proved to repair it.
  - name: Fails here
    type: filter
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.before.passed }}", operator: {type: boolean, operation: "false"}}

  - name: Agent
    type: agent
    parameters:
      agent: "{{ $json.agent }}"
      workspace: "{{ $json.workspace }}"
      session_id: "{{ $json.session_id }}"
      prompt: "{{ $json.feedback ?? `CI fails on this commit. Find the cause and repair it.\\n\\n${$json.before.failures}` }}"
      system_prompt: >-
        You work unattended. Make the smallest change, and leave it in the files. Do not weaken, skip or remove a test.
        If you cannot tell whether the code or the test is wrong, do not guess:
        stop, and answer with a line that starts with "BLOCKED:" and holds your question.
        Before you answer, stop any server or other background command that you no longer need.
      timeout_seconds: 3600
      raise_on_error: false

  - name: Verify
    type: verify
    parameters:
      command: *check
      attempts: 3
      protect: [.github]

  - name: Passed
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.passed }}", operator: {type: boolean, operation: "true"}}

  - name: Publish
    type: publish
    parameters:
      title: "Repair CI on {{ $('Event').first().json.body.workflow_run.head_branch }}"
      body: "{{ $json.output }}\n\n{{ $json.evidence }}\n\nThe run that failed: {{ $('Event').first().json.body.workflow_run.html_url }}"
      base: "{{ $('Event').first().json.body.workflow_run.head_branch }}"
      pull_request: true

  - name: Give up
    type: stopAndError
    parameters: {errorMessage: "={{ $json.reason }}"}

connections:
  Event: {main: [[{node: Red}]]}
  Red: {main: [[{node: Once}]]}
  Once: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Before}]]}
  Before: {main: [[{node: Fails here}]]}
  Fails here: {main: [[{node: Agent}]]}
  Agent: {main: [[{node: Verify}]]}
  Verify: {main: [[{node: Passed}], [{node: Agent}]]}
  Passed: {main: [[{node: Publish}], [{node: Give up}]]}
