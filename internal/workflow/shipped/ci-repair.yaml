# A red CI run gets a pull request that repairs it, into the branch that failed.
#
# Change the lines marked EDIT. It needs `nightherd serve`, and a credential with a webhookSecret for GitHub, Gitea or GitLab.
# Have the forge send its events for CI to /webhook/ci-repair. Tags, forks and repairs that fail start nothing.
name: ci-repair
on:
  forge: ci_failed
  repository: &repository https://github.com/example/shop.git # EDIT
  path: ci-repair
workspace:
  repository: *repository # A clone on this machine would bring its dependencies.
  ref: "{{ event.branch }}"
  fetch: true
  pull_request: true
  allow_packages: true

steps:
  - stop: This commit has had its verdict.
    if: $getWorkflowStaticData('global')[event.branch] === event.commit

  - attempts: 3
    steps:
      # What does not fail here is flaky or lies in CI's set-up, and no change could be proved to repair it.
      - {stop: The check does not fail here., if: baseline.passed}
      - id: work
        agent: CI fails on this commit. Find the cause and repair it.
        system_prompt: Make the smallest change. If you cannot tell whether the code or the test is wrong, ask.
      - id: check
        verify: make test # EDIT: what CI runs
        protect: [.github, .gitea, .forgejo, .gitlab, .gitlab-ci.yml]
    # An agent that was cut off has reached no verdict, so the event may be sent again.
    on_failure:
      - if: steps.check.verdict && !steps.work.error_kind
        script: &remember $getWorkflowStaticData('global')[event.branch] = event.commit; return {}

  - id: repair
    publish: Repair CI on {{ event.branch }}
    body: "{{ steps.work.output }}\n\nThe run that failed: {{ event.url ?? event.commit }}"
    pull_request: true
  - script: *remember
outputs: {pull_request: "{{ steps.repair.pull_request }}"}
