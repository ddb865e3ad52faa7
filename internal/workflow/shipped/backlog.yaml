# Each night some issues labelled "nightherd" become draft pull requests, and each morning Slack gets a digest.
#
# Change the lines marked EDIT. It needs a githubApi and a slackApi credential, and `nightherd serve`.
name: backlog
settings:
  executionOrder: v1
  timezone: UTC # EDIT
nodes:
  - name: Night
    type: scheduleTrigger
    parameters: {rule: {interval: [{field: days, triggerAtHour: 2}]}}

  - name: Issues
    type: github
    parameters:
      resource: repository
      operation: getIssues
      owner: example # EDIT
      repository: shop # EDIT
      returnAll: true
      getRepositoryIssuesFilters: {labels: nightherd, direction: asc}

  - name: Choose
    type: code
    parameters:
      jsCode: |
        // An issue that has had its night gets another only if that failed, and it has changed since.
        const tried = $getWorkflowStaticData('global');
        const due = ({number, updated_at, pull_request}) =>
          !pull_request && (!tried[number] || !tried[number].url && tried[number].updated_at !== updated_at);
        return $input.all().filter((item) => due(item.json)).slice(0, 5);

  - name: Workspace
    type: workspace
    parameters:
      repository: https://github.com/example/shop.git # EDIT: or a clone on this machine, which brings its dependencies
      allow_packages: true

  - name: Before
    type: verify
    onError: continueErrorOutput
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

        ${$json.title}

        ${$json.body ?? ''}

        The work is done when this passes: ${$json.check}
        At present it ${$json.before.passed ? 'passes.' : `fails:\n\n${$json.before.failures}`}` }}
      system_prompt: >-
        You work unattended. Make the smallest change that resolves the issue, add a test that fails without it, and leave both
        in the files. Do not weaken, skip or remove a test.
        If the issue is unclear, or contradicts the tests, do not guess or work around them:
        stop, and answer with a line that starts with "BLOCKED:" and holds your question.
        Before you answer, stop any server or other background command that you no longer need.
      timeout_seconds: 3600
      concurrency: 2
      raise_on_error: false

  - name: Verify
    type: verify
    onError: continueErrorOutput
    parameters:
      command: *check
      attempts: 3
      protect: [.github]

  - name: Passed
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.passed === true }}", operator: {type: boolean, operation: "true"}}

  - name: Publish
    type: publish
    onError: continueErrorOutput
    parameters:
      title: "{{ $('Choose').item.json.title }}"
      body: "{{ $json.output }}\n\n{{ $json.evidence }}\n\nCloses #{{ $('Choose').item.json.number }}"
      pull_request: true
      draft: true

  - name: Note
    type: code
    parameters:
      mode: runOnceForEachItem
      jsCode: |
        const {number, title, updated_at} = $('Choose').item.json;
        // A change that has passed can still be refused when it is published.
        const reason = $json.passed ? $json.error : $json.reason ?? $json.error;
        const note = {number, title, updated_at, url: $json.pull_request?.url, reason, cost: $json.total_cost_usd};
        $getWorkflowStaticData('global')[number] = note;
        return note;

  - name: Morning
    type: scheduleTrigger
    parameters: {rule: {interval: [{field: days, triggerAtHour: 8}]}}

  - name: Digest
    type: code
    parameters:
      jsCode: |
        const notes = Object.values($getWorkflowStaticData('global')).filter((note) => !note.told);
        const plain = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
        const lines = notes.map((note) =>
          plain(`• #${note.number} ${note.title}: ${note.url ?? note.reason}${typeof note.cost === 'number' ? ` ($${note.cost.toFixed(2)})` : ''}`));
        const head = `Last night, ${notes.filter((note) => note.url).length} of ${notes.length} issues got a pull request.`;
        return notes.length === 0 ? [] : {text: [head, ...lines].join('\n'), numbers: notes.map((note) => note.number)};

  - name: Post
    type: slack
    parameters:
      operation: post
      channelId: "#general" # EDIT
      text: "={{ $json.text }}"

  - name: Told
    type: code
    parameters:
      jsCode: |
        const tried = $getWorkflowStaticData('global');
        for (const number of $('Digest').first().json.numbers) tried[number] = {...tried[number], told: true};
        return $input.all();

connections:
  Night: {main: [[{node: Issues}]]}
  Issues: {main: [[{node: Choose}]]}
  Choose: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Before}]]}
  Before: {main: [[{node: Agent}], [], [{node: Note}]]}
  Agent: {main: [[{node: Verify}]]}
  Verify: {main: [[{node: Passed}], [{node: Agent}], [{node: Note}]]}
  Passed: {main: [[{node: Publish}], [{node: Note}]]}
  Publish: {main: [[{node: Note}], [{node: Note}]]}
  Morning: {main: [[{node: Digest}]]}
  Digest: {main: [[{node: Post}]]}
  Post: {main: [[{node: Told}]]}
