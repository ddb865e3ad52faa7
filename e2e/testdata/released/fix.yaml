# From a task to a branch whose change has passed a check.
#
#   nightherd run fix.yaml --input '{"task": "the date parser drops time zones", "verify": "go test ./..."}'
#
# The input may also have: repository, agents, model, attempts, best_of, protect, allow_test_edits, uncommitted, include,
# programs, allow_packages, pull_request and issue. With `"approve": true` it waits for a person before it publishes.
name: fix
settings: {executionOrder: v1}
nodes:
  - {name: Start, type: manualTrigger}

  # To take the task from an issue, enable this and give the input `issue: {owner, repository, number}`.
  - name: Issue
    type: github
    disabled: true
    parameters:
      resource: issue
      operation: get
      owner: "={{ $json.issue.owner }}"
      repository: "={{ $json.issue.repository }}"
      issueNumber: "={{ $json.issue.number }}"

  - name: Task
    type: set
    parameters:
      assignments:
        assignments:
          - name: task
            type: string
            value: "={{ [$('Start').first().json.task, $json.title, $json.body].filter(Boolean).join('\\n\\n') }}"
          - name: closes
            type: string
            value: "={{ $json.html_url ? 'Closes ' + $json.html_url : '' }}"

  - name: Workspace
    type: workspace
    parameters:
      repository: "{{ $('Start').first().json.repository ?? '.' }}"
      copies: "{{ $('Start').first().json.best_of ?? 1 }}"
      uncommitted: "{{ $('Start').first().json.uncommitted ?? false }}"
      include: "{{ $('Start').first().json.include ?? [] }}"
      programs: "{{ $('Start').first().json.programs ?? [] }}"
      allow_packages: "{{ $('Start').first().json.allow_packages ?? false }}"

  - name: Before
    type: verify
    parameters:
      command: "{{ $('Start').first().json.verify }}"
      baseline: true

  - name: Agent
    type: agent
    parameters:
      # The copies take the agents in turn, and each stays with its own.
      agent: "{{ $json.agent ?? $('Start').first().json.agents?.at($json.copy % $('Start').first().json.agents.length) }}"
      model: "{{ $('Start').first().json.model }}"
      workspace: "{{ $json.workspace }}"
      session_id: "{{ $json.session_id }}"
      prompt: |-
        {{ $json.feedback ?? `${$json.task}

        The work is done when this passes in ${$json.base.folder || 'the top folder'}: ${$('Start').first().json.verify}
        At present it ${$json.before.passed ? 'passes' : 'fails'}:

        ${$json.before.output}` }}
      system_prompt: >-
        You work unattended, so decide for yourself and ask nothing. Make the smallest change that does the task.
        Leave it in the files: it is checked on a fresh checkout, and committed for you.
        {{ $('Start').first().json.allow_test_edits ? '' : 'You may add tests, but do not weaken or remove one.' }}
      timeout_seconds: 3600
      concurrency: 8
      raise_on_error: false

  - name: Verify
    type: verify
    parameters:
      command: "{{ $('Start').first().json.verify }}"
      attempts: "{{ $('Start').first().json.attempts ?? 3 }}"
      protect: "{{ $('Start').first().json.protect ?? [] }}"
      allow_test_edits: "{{ $('Start').first().json.allow_test_edits ?? false }}"
      concurrency: 2

  - {name: Best, type: bestOf}

  - name: Passed
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.passed }}", operator: {type: boolean, operation: "true"}}

  - name: Ask first
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $('Start').first().json.approve ?? false }}", operator: {type: boolean, operation: "true"}}

  - name: Approve
    type: approval
    parameters:
      message: "=Publish this change? {{ $('Task').first().json.task.split('\\n')[0] }}"
      details: "={{ $json.summary }}\n\n{{ $json.change.diff }}"

  # A rejection with a comment is the agent's next prompt.
  - name: Commented
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.approval.comment }}", operator: {type: string, operation: notEmpty}}

  - name: Send back
    type: set
    parameters:
      includeOtherFields: true
      assignments:
        assignments:
          - {name: feedback, type: string, value: "=Your change passes the check, but its reviewer asks for more:\n\n{{ $json.approval.comment }}"}

  - name: Rejected
    type: stopAndError
    parameters: {errorMessage: "=the change was rejected by {{ $json.approval.by }}"}

  - name: Publish
    type: publish
    parameters:
      title: "{{ $('Task').first().json.task }}"
      body: |-
        {{ $json.output }}

        {{ $json.evidence }}

        {{ $('Task').first().json.closes }}
      pull_request: "{{ $('Start').first().json.pull_request ?? false }}"

  - name: Give up
    type: stopAndError
    parameters: {errorMessage: "={{ $json.reason }}"}

connections:
  Start: {main: [[{node: Issue}]]}
  Issue: {main: [[{node: Task}]]}
  Task: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Before}]]}
  Before: {main: [[{node: Agent}]]}
  Agent: {main: [[{node: Verify}]]}
  Verify: {main: [[{node: Best}], [{node: Agent}]]}
  Best: {main: [[{node: Passed}]]}
  Passed: {main: [[{node: Ask first}], [{node: Give up}]]}
  Ask first: {main: [[{node: Approve}], [{node: Publish}]]}
  Approve: {main: [[{node: Publish}], [{node: Commented}]]}
  Commented: {main: [[{node: Send back}], [{node: Rejected}]]}
  Send back: {main: [[{node: Agent}]]}
