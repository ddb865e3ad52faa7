# Has an agent on the server do a task in a fresh clone, and open a pull request.
# The server needs a stored GitHub token, and a git login that can push.
#
#   nightherd run examples/cloudcli/agent-job.yaml --input '{"repo": "https://github.com/acme/app", "task": "Add a changelog."}'
nodes:
  - name: Job
    type: cloudCli
    parameters:
      resource: agent
      operation: run
      githubUrl: "{{ $json.repo }}"
      # CloudCLI pushes what is committed, and deletes the rest with the clone.
      message: "{{ $json.task }} Commit your work when it is done."
      createPullRequest: true
      failOnError: true

  - name: Report
    type: set
    parameters:
      assignments:
        assignments:
          - { name: pullRequest, value: "={{ $json.pullRequest.url }}" }
          - { name: summary, value: "={{ $json.text }}" }
