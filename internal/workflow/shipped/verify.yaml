# The verdict on a branch or on the working tree, with no agent.
#
#   nightherd run verify.yaml --input '{"ref": "my-branch"}'
#
# The names after from_inputs are inputs too. `nightherd nodes workspace` and `nightherd nodes verify` explain them.
name: verify
inputs:
  ref: {default: "", description: The branch to judge. The default is the working tree.}
  base: {default: auto, description: The branch or commit to compare with.}
  verify: {default: "", description: "The check, a shell line. The default is the project's own."}

workspace:
  uncommitted: "{{ !inputs.ref }}"
  compare_with: "{{ inputs.base || 'auto' }}"
  as_change: true
  from_inputs: [repository, ref, fetch, include, programs, allow_packages, project]

steps:
  - verify: "{{ inputs.verify }}"
    from_inputs: [protect, allow_test_edits, allow_edits_to, allow_failing, require_proof, junit]
