# An issue that is labelled "nightherd" becomes a pull request, once you have approved the diff.
#
# Change the lines marked EDIT. It needs a githubApi credential with a webhookSecret, and `nightherd serve`.
# Have GitHub send "Issues" events to /webhook/issue-to-pr.
name: issue-to-pr
settings: {executionOrder: v1}
nodes:
  - name: Event
    type: githubTrigger
    parameters:
      path: issue-to-pr
      events: [issues]
      owner: &owner example # EDIT
      repository: &repository shop # EDIT

  # Anybody can open an issue, but only those whom you have let in can label one.
  - name: Labelled
    type: filter
    parameters:
      conditions:
        conditions:
          - leftValue: "={{ $json.body.action === 'labeled' && $json.body.label.name === 'nightherd' }}"
            operator: {type: boolean, operation: "true"}

  - name: Workspace
    type: workspace
    parameters:
      repository: https://github.com/example/shop.git # EDIT: or a clone on this machine, which brings its dependencies
      allow_packages: true

  - name: Before
    type: verify
    parameters:
      command: &check "" # The project's own check is found. To choose another, write its line here.
      baseline: true

  - name: Agent
    type: agent
    parameters:
      agent: "{{ $json.agent }}"
      workspace: "{{ $json.workspace }}"
      session_id: "{{ $json.session_id }}"
      prompt: |-
        {{ $json.feedback ?? `Resolve this issue.

        ${$json.body.issue.title}

        ${$json.body.issue.body ?? ''}

        The work is done when this passes: ${$json.check}
        At present it ${$json.before.passed ? 'passes.' : `fails:\n\n${$json.before.failures}`}` }}
      system_prompt: >-
        You work unattended. Make the smallest change that resolves the issue, add a test that fails without it, and leave both
        in the files. Do not weaken, skip or remove a test.
        If the issue is unclear, or contradicts the tests, do not guess or work around them:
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

  # With `disabled: true` the pull request is opened unasked.
  - name: Approve
    type: approval
    parameters:
      message: "=Open a pull request for issue {{ $('Event').first().json.body.issue.number }}?"
      details: "={{ $json.summary }}\n\n{{ $json.change.diff }}"

  - name: Publish
    type: publish
    parameters:
      title: "{{ $('Event').first().json.body.issue.title }}"
      body: "{{ $json.output }}\n\n{{ $json.evidence }}\n\nCloses #{{ $('Event').first().json.body.issue.number }}"
      pull_request: true

  - name: Say why not
    type: github
    parameters:
      resource: issue
      operation: createComment
      owner: *owner
      repository: *repository
      issueNumber: "={{ $('Event').first().json.body.issue.number }}"
      body: |-
        ={{ {blocked: 'The agent has a question.', unproved: 'No change was proved.'}[$json.verdict] ?? 'No change passed the check.' }}

        {{ $json.evidence }}

  - name: Give up
    type: stopAndError
    parameters: {errorMessage: "={{ $('Passed').first(1).json.reason }}"}

connections:
  Event: {main: [[{node: Labelled}]]}
  Labelled: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Before}]]}
  Before: {main: [[{node: Agent}]]}
  Agent: {main: [[{node: Verify}]]}
  Verify: {main: [[{node: Passed}], [{node: Agent}]]}
  Passed: {main: [[{node: Approve}], [{node: Say why not}]]}
  Approve: {main: [[{node: Publish}]]}
  Say why not: {main: [[{node: Give up}]]}
