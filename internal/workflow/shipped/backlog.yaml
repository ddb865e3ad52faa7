# Each night some issues labelled "nightherd" become draft pull requests, and each morning Slack gets a digest.
#
# Change the lines marked EDIT. It needs `nightherd serve`, a slackApi credential, and one for GitHub, Gitea or GitLab.
name: backlog
settings: {timezone: UTC} # EDIT
on:
  - {name: Night, schedule: "0 2 * * *"}
  - name: Morning
    schedule: "0 8 * * *"
    steps:
      - id: digest
        script: |
          const notes = Object.values($getWorkflowStaticData('global')).filter((note) => !note.told);
          const plain = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
          const cost = (note) => typeof note.cost === 'number' ? ` ($${note.cost.toFixed(2)})` : '';
          const lines = notes.map((note) => plain(`• #${note.number} ${note.title}: ${note.url ?? note.reason}${cost(note)}`));
          const head = `Last night, ${notes.filter((note) => note.url).length} of ${notes.length} issues got a pull request.`;
          return {text: [head, ...lines].join('\n'), numbers: notes.map((note) => note.number)};
      - {stop: There is nothing to tell., if: steps.digest.numbers.length === 0}
      - uses: slack
        with: {operation: post, channelId: "#general", text: "{{ steps.digest.text }}"} # EDIT: the channel
      - script: |
          const tried = $getWorkflowStaticData('global');
          for (const number of steps.digest.numbers) tried[number] = {...tried[number], told: true};
          return {};

steps:
  - id: issues
    uses: issue
    with:
      operation: list
      repository: &repository https://github.com/example/shop.git # EDIT: or a clone on this machine, which brings its dependencies
      label: &label nightherd

  # An issue gets another night if the last gave no verdict, or if it has failed and has changed since.
  - id: due
    script: |
      const tried = $getWorkflowStaticData('global');
      const isDue = (note, issue) => !note.url && (note.unfinished || note.updated_at !== issue.updated_at);
      const fresh = steps.issues.items.filter((issue) => !tried[issue.number]);
      const again = steps.issues.items.filter((issue) => tried[issue.number] && isDue(tried[issue.number], issue));
      return {issues: [...fresh, ...again].slice(0, 5)};
  - {stop: No issue is due., if: steps.due.issues.length === 0}

  - id: work
    uses: night
    with:
      tasks: "{{ steps.due.issues.map((issue) => ({issue: issue.url, title: `#${issue.number} ${issue.title}`})) }}"
      fix: # The project's own check is found. To choose another, add `verify` and its line.
        repository: *repository
        label: *label
        pull_request: true
        draft: true
        allow_packages: true
        protect: [.github, .gitea, .forgejo, .gitlab, .gitlab-ci.yml]
  - script: |
      for (const [i, task] of steps.work.tasks.entries()) {
        const {number, title, updated_at} = steps.due.issues[i];
        const unfinished = ['stopped', 'not_started'].includes(task.state);
        const outcome = {url: task.pull_request?.url, reason: task.question ?? task.reason, cost: task.total_cost_usd};
        $getWorkflowStaticData('global')[number] = {number, title, updated_at, unfinished, ...outcome};
      }
      return {};
