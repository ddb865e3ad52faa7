# An issue that is labelled "nightherd" becomes a pull request, once you have approved the diff.
#
# Change the lines marked EDIT. It needs `nightherd serve`, and a credential with a webhookSecret for GitHub, Gitea or GitLab.
# Have the forge send its events for issues to /webhook/issue-to-pr. Only a label from somebody with write access counts.
name: issue-to-pr
on:
  forge: issue_labelled
  repository: &repository https://github.com/example/shop.git # EDIT
  label: nightherd
  path: issue-to-pr
workspace:
  repository: *repository # A clone on this machine would bring its dependencies.
  fetch: true
  pull_request: true
  allow_packages: true

steps:
  - attempts: 3
    steps:
      - id: work
        agent: "Resolve this issue.\n\n{{ event.title }}\n\n{{ event.body }}"
        system_prompt: Make the smallest change that resolves the issue, and add a test that fails without it.
      - id: check
        verify: true # The project's own check is found. To choose another, write its line here.
        protect: [.github, .gitea, .forgejo, .gitlab, .gitlab-ci.yml]
    on_failure:
      - if: steps.check.verdict
        uses: issue
        with:
          operation: comment
          url: "{{ event.url }}"
          body: |-
            {{ {blocked: 'The agent has a question.', unproved: 'No change was proved.'}[steps.check.verdict]
               ?? 'No change passed the check.' }}

            {{ steps.check.evidence }}

  # Without this step, the pull request is opened unasked.
  - approve: Open a pull request for issue {{ event.number }}?
    on_failure: [{stop: The change was rejected.}]
  - publish: "{{ event.title }}"
    body: "{{ steps.work.output }}\n\nCloses #{{ event.number }}"
    pull_request: true
