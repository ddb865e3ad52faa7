# Save this as .github/workflows/nightherd.yml. It hands a task to an agent, and pushes a branch if
# the change passes the project's tests. See docs/containers.md in nightherd's repository.
name: nightherd
on:
  workflow_dispatch:
    inputs:
      task:
        description: What should the agent do?
        required: true

permissions:
  contents: write

jobs:
  fix:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
        with: {repository: nightherd-dev/nightherd, path: nightherd, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: nightherd/go.mod, cache-dependency-path: nightherd/go.sum}
      - name: Install nightherd, bubblewrap and the agents
        working-directory: nightherd
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          # Ubuntu keeps user namespaces from bubblewrap. This machine is thrown away after the job.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          CGO_ENABLED=0 go install ./cmd/nightherd
          npm ci --prefix tools/agents
          echo "$PWD/tools/agents/node_modules/.bin" >> "$GITHUB_PATH"
      - run: nightherd doctor

      - uses: actions/checkout@v4
        with: {path: project, fetch-depth: 0}
      # Install the project's toolchain and dependencies here, as its other workflows do.

      - name: Store the key
        env:
          KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          printf '{"apiKey": "%s"}' "$KEY" | nightherd credentials set anthropic --type anthropicApi
      - name: Fix, and push the branch
        working-directory: project
        env:
          TASK: ${{ inputs.task }}
        run: |
          nightherd fix --credential anthropic --budget 10 -- "$TASK"
          git push origin 'refs/heads/nightherd/*:refs/heads/nightherd/*'
