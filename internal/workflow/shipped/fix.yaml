# From a task to a branch whose change has passed a check.
#
#   nightherd run fix.yaml --input '{"task": "the date parser drops time zones"}'
#
# The names after from_inputs are inputs too. `nightherd nodes workspace` explains them, and likewise agent, verify and publish.
name: fix
inputs:
  task: {default: "", description: What is to be done.}
  issue: {default: "", description: The URL of an issue to add to the task.}
  label: {default: "", description: "A label that the issue must have. Its text is then the one that it had when it got that."}
  verify: {default: "", description: "The check, a shell line. The default is the project's own."}
  approve: {default: false, description: Wait for a person before publishing.}
  pull_request: {default: false, description: "Push the branch, and open a pull request."}
  from: {default: "", description: "The branch, tag or commit to start from. The default is HEAD."}
  agents: {default: [], of: string, description: "The agents, such as claude. The default is one that is installed."}
  reviewer: {default: "", description: An agent that gives a second opinion.}
  attempts: {type: integer, default: 3, min: 1, max: 100, description: How many turns the agent gets.}
  best_of: {type: integer, default: 1, min: 1, max: 32, description: How many agents work side by side.}

workspace:
  ref: "{{ inputs.from }}"
  copies: "{{ inputs.best_of }}"
  from_inputs: [repository, uncommitted, include, programs, allow_packages, project, follow_up, pull_request]

steps:
  - {fail: "give the input task, or an issue", if: "!inputs.task.trim() && !inputs.issue"}
  - id: issue
    if: inputs.issue
    uses: issue
    with: {url: "{{ inputs.issue }}", label: "{{ inputs.label }}"}
  - id: task
    set: {text: '{{ [inputs.task, steps.issue.title, steps.issue.body].filter(Boolean).join("\n\n") }}'}

  # A second opinion, or a person's comment, can send the best change back to its agent.
  - name: Revisions
    attempts: 100
    steps:
      - attempts: "{{ inputs.attempts }}"
        steps:
          - id: work
            name: Agent
            agent: "{{ steps.task.text }}"
            cli: "{{ inputs.agents }}"
            system_prompt: >-
              Make the smallest change that does the task. It is committed for you.
              Unless a test already fails for want of your change, add one that does.
            from_inputs: [model, effort, session_id]
          - verify: "{{ inputs.verify }}"
            from_inputs: [protect, allow_test_edits, allow_edits_to, allow_failing, require_proof, junit]
      - best: true
      - review: "{{ steps.task.text }}"
        if: inputs.reviewer
        cli: "{{ inputs.reviewer }}"
      - approve: 'Publish this change? {{ steps.task.text.split("\n")[0] }}'
        if: inputs.approve

  - publish: "{{ steps.task.text }}"
    body: '{{ steps.work.output }}{{ steps.issue.url && "\n\nCloses " + steps.issue.url }}'
    from_inputs: [pull_request, draft]
