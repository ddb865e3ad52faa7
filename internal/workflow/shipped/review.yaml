# Several reviewers read a change, and their findings become one report.
#
#   nightherd run review.yaml --input '{"base": "main"}'
name: review
inputs:
  base: {default: auto, description: The branch or commit to compare with.}
  reviewers: {type: integer, default: 2, min: 1, max: 32, description: How many reviewers there are.}
  agents: {default: [], of: string, description: "The agents, such as claude. The reviewers take them in turn."}

workspace:
  compare_with: "{{ inputs.base || 'auto' }}"
  copies: "{{ inputs.reviewers }}"
  uncommitted: true
  read_only: true
  from_inputs: [repository]

steps:
  - name: Review
    if: workspace.comparison.files.length > 0
    agent: |-
      Review this change. `git diff {{ workspace.comparison.workspace_commit }} HEAD` shows all of it.

      {{ workspace.comparison.diff }}
    system_prompt: >-
      You review a change, and cannot edit it. Look above all for
      {{ ['wrong behaviour and missed cases', 'weaknesses in security and in the handling of errors',
      'missing tests and needless complexity'][workspace.copy % 3] }}.
      Read the code around it. Report only what you have confirmed and what the change brings in; no finding at all is a good answer.
    returns:
      findings:
        - file: string (The path from the top of the repository.)
          line: integer (The line in the changed file.)
          severity: high | medium | low
          title: string
          detail: string (When it goes wrong and what to do.)
    cli: "{{ inputs.agents }}"
    timeout_seconds: 1800
    from_inputs: [model, effort]
  - {name: Report, uses: findings, with: {comparison: "{{ workspace.comparison }}"}}
