# Several reviewers read a change, and their findings become one report.
#
#   nightherd run review.yaml --input '{"base": "main"}'
#
# The input may also have: repository, agents, model, effort and reviewers.
name: review
settings: {executionOrder: v1}
nodes:
  - {name: Start, type: manualTrigger}

  - name: Workspace
    type: workspace
    parameters:
      repository: "{{ $json.repository ?? '.' }}"
      compare_with: "{{ $json.base || 'auto' }}"
      copies: "{{ $json.reviewers ?? 2 }}"
      uncommitted: true
      read_only: true

  - name: Changed
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.comparison.files.length > 0 }}", operator: {type: boolean, operation: "true"}}

  - name: Review
    type: agent
    parameters:
      agent: "{{ $('Start').first().json.agents?.at($json.copy % $('Start').first().json.agents.length) }}"
      model: "{{ $('Start').first().json.model }}"
      effort: "{{ $('Start').first().json.effort }}"
      workspace: "{{ $json.workspace }}"
      system_prompt: >-
        =You review a change, and cannot edit it. Look above all for
        {{ ['wrong behaviour and missed cases', 'weaknesses in security and in the handling of errors', 'missing tests and needless complexity'][$json.copy % 3] }}.
        Read the code around it. Report only what you have confirmed and what the change brings in; no finding at all is a good answer.
      prompt: |-
        Review this change. `git diff {{ $json.comparison.workspace_commit }} HEAD` shows all of it.

        {{ $json.comparison.diff }}
      output_schema:
        type: object
        additionalProperties: false
        required: [findings]
        properties:
          findings:
            type: array
            items:
              type: object
              additionalProperties: false
              required: [file, line, severity, title, detail]
              properties:
                file: {type: string, description: The path from the top of the repository.}
                line: {type: integer, description: The line in the changed file.}
                severity: {type: string, enum: [high, medium, low]}
                title: {type: string}
                detail: {type: string, description: When it goes wrong and what to do.}
      timeout_seconds: 1800
      concurrency: 8

  - name: Report
    type: code
    parameters:
      jsCode: |
        const reviews = $input.all().map((item) => item.json).filter((review) => review.structured);
        const rank = (finding) => ['high', 'medium', 'low'].indexOf(finding.severity);
        const all = reviews.flatMap((review, reviewer) => review.structured.findings.map((finding) => ({...finding, reviewer})));
        all.sort((a, b) => rank(a) - rank(b) || a.file.localeCompare(b.file) || a.line - b.line);

        // What different reviewers say of the same place becomes one finding, with the highest severity.
        const findings = [];
        for (const {reviewer, ...found} of all) {
          const same = findings.find((f) => f.file === found.file && Math.abs(f.line - found.line) <= 1 && !f.reviewers.includes(reviewer));
          if (!same) {
            findings.push({...found, reviewers: [reviewer]});
            continue;
          }
          same.reviewers.push(reviewer);
          if (!same.detail.includes(found.detail)) same.detail += `\n${found.title}: ${found.detail}`;
        }

        const {comparison} = $('Workspace').first().json;
        const cost = reviews.every((r) => r.cost_usd !== null) ? reviews.reduce((sum, r) => sum + r.cost_usd, 0) : null;
        const parts = findings.map((f) =>
          `${f.file}:${f.line}: ${f.severity}: ${f.title} (${f.reviewers.length} of ${reviews.length})\n${f.detail.replace(/^/gm, '    ')}`);
        parts.push(reviews.length === 0
          ? `Nothing has changed since ${comparison.commit.slice(0, 12)}.`
          : `Findings: ${findings.length}. Files: ${comparison.files.length}. Reviewers: ${reviews.length}. Cost: ${cost === null ? 'unknown' : '$' + cost.toFixed(2)}.`);
        return {findings, report: parts.join('\n\n'), base: comparison.commit, reviewers: reviews.length, total_cost_usd: cost};

connections:
  Start: {main: [[{node: Workspace}]]}
  Workspace: {main: [[{node: Changed}]]}
  Changed: {main: [[{node: Review}], [{node: Report}]]}
  Review: {main: [[{node: Report}]]}
