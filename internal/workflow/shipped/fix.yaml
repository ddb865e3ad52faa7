# From a task to a branch whose change has passed a check.
#
#   nightherd run fix.yaml --input '{"task": "the date parser drops time zones"}'
#
# The input may also have: verify, repository, from, agents, model, reviewer, attempts, best_of, protect, allow_test_edits,
# allow_edits_to, allow_failing, require_proof, junit, uncommitted, include, programs, project, effort, allow_packages and pull_request.
# With `"approve": true` it waits for a person before it publishes.
# With `"issue": "https://github.com/example/shop/issues/7"` it adds that issue to the task.
name: fix
settings: {executionOrder: v1}
nodes:
  - {name: Start, type: manualTrigger}

  - name: Has issue
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ Boolean($json.issue) }}", operator: {type: boolean, operation: "true"}}

  - name: Issue
    type: issue
    parameters: {url: "{{ $json.issue }}", label: "{{ $json.label }}"}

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
            value: "={{ $json.url ? 'Closes ' + $json.url : '' }}"

  - name: Workspace
    type: workspace
    parameters:
      repository: "{{ $('Start').first().json.repository ?? '.' }}"
      ref: "{{ $('Start').first().json.from ?? '' }}"
      follow_up: "{{ $('Start').first().json.follow_up }}"
      copies: "{{ $('Start').first().json.best_of ?? 1 }}"
      uncommitted: "{{ $('Start').first().json.uncommitted ?? false }}"
      include: "{{ $('Start').first().json.include ?? [] }}"
      programs: "{{ $('Start').first().json.programs ?? [] }}"
      allow_packages: "{{ $('Start').first().json.allow_packages ?? false }}"
      project: "{{ $('Start').first().json.project }}"
      pull_request: "{{ $('Start').first().json.pull_request ?? false }}"

  - name: Before
    type: verify
    parameters:
      command: "{{ $('Start').first().json.verify }}"
      junit: "{{ $('Start').first().json.junit ?? [] }}"
      baseline: true

  - name: Agent
    type: agent
    parameters:
      # The copies take the agents in turn, and each stays with its own.
      agent: "{{ $json.agent ?? $('Start').first().json.agents?.at($json.copy % $('Start').first().json.agents.length) }}"
      model: "{{ $('Start').first().json.model }}"
      effort: "{{ $('Start').first().json.effort }}"
      workspace: "{{ $json.workspace }}"
      session_id: "{{ $json.session_id ?? $('Start').first().json.session_id }}"
      prompt: |-
        {{ $json.feedback ?? `${$json.task}

        The work is done when this passes in ${$json.check_folder === '.' ? 'the top folder' : $json.check_folder}: ${$json.check}
        At present it ${$json.before.passed ? 'passes.' : `fails:\n\n${$json.before.failures}`}` }}
      system_prompt: >-
        You work unattended. Make the smallest change that does the task, and leave it in the files:
        it is checked on a fresh checkout, test by test, and committed for you.
        Unless a test already fails for want of your change, add one that does.
        {{ $('Start').first().json.allow_test_edits ? '' : 'Do not weaken, skip or remove a test.' }}
        {{ $('Start').first().json.allow_edits_to ? `You may edit these tests: ${$('Start').first().json.allow_edits_to.join(', ')}.` : '' }}
        {{ $('Start').first().json.allow_failing ? `These tests may go on failing: ${$('Start').first().json.allow_failing.join(', ')}.` : '' }}
        Decide small matters for yourself. If the task is unclear, or contradicts the tests, do not guess or work around them:
        stop, and answer with a line that starts with "BLOCKED:" and holds your question.
        Before you answer, stop any server or other background command that you no longer need.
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
      allow_edits_to: "{{ $('Start').first().json.allow_edits_to ?? [] }}"
      allow_failing: "{{ $('Start').first().json.allow_failing ?? [] }}"
      require_proof: "{{ $('Start').first().json.require_proof ?? false }}"
      junit: "{{ $('Start').first().json.junit ?? [] }}"
      review: "{{ $json.review }}"
      concurrency: 2

  - {name: Best, type: bestOf}

  - name: Passed
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.passed }}", operator: {type: boolean, operation: "true"}}

  - name: Needs review
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ Boolean($('Start').first().json.reviewer) && !$json.opinion }}", operator: {type: boolean, operation: "true"}}

  - name: Review
    type: agent
    parameters:
      agent: "{{ $('Start').first().json.reviewer }}"
      workspace: "{{ $json.workspace }}"
      read_only: true
      system_prompt: >-
        You give a second opinion on another agent's change, which you cannot edit. Its tests pass, so look for what tests cannot see:
        answers that are hard-coded or special-cased for the tests, and requirements of the task that are not met.
        Read the code around it. Object only to what you have confirmed, and not to style. No objection at all is a good answer.
      prompt: |-
        The task was:

        {{ $('Task').first().json.task }}

        This is the change, which the files already have:

        {{ $json.change.diff }}
      output_schema:
        type: object
        additionalProperties: false
        required: [objections]
        properties:
          objections:
            type: array
            items: {type: string, description: "What is wrong and where, in a sentence or two."}
      timeout_seconds: 1800
      raise_on_error: false

  # The change goes back to Verify with the review, which sends objections to the author while attempts are left.
  - name: Add review
    type: set
    parameters:
      mode: raw
      jsonOutput: "={{ ({...$('Best').item.json, review: $json}) }}"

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
  Start: {main: [[{node: Has issue}]]}
  Has issue: {main: [[{node: Issue}], [{node: Task}]]}
  Issue: {main: [[{node: Task}]]}
  Task: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Before}]]}
  Before: {main: [[{node: Agent}]]}
  Agent: {main: [[{node: Verify}]]}
  Verify: {main: [[{node: Best}], [{node: Agent}]]}
  Best: {main: [[{node: Passed}]]}
  Passed: {main: [[{node: Needs review}], [{node: Give up}]]}
  Needs review: {main: [[{node: Review}], [{node: Ask first}]]}
  Review: {main: [[{node: Add review}]]}
  Add review: {main: [[{node: Verify}]]}
  Ask first: {main: [[{node: Approve}], [{node: Publish}]]}
  Approve: {main: [[{node: Publish}], [{node: Commented}]]}
  Commented: {main: [[{node: Send back}], [{node: Rejected}]]}
  Send back: {main: [[{node: Agent}]]}
