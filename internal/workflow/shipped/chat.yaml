# An agent answers questions about a repository in Slack, and each thread is one conversation.
#
# Change the lines marked EDIT. It needs a slackApi credential with a signatureSecret, and `nightherd serve`.
# Have Slack send "app_mention" events to /webhook/chat. Whoever can mention the app can read the repository through it.
name: chat
settings: {executionOrder: v1}
nodes:
  - name: Mention
    type: slackTrigger
    parameters: {path: chat, trigger: [app_mention]}

  - name: Recall
    type: code
    parameters:
      jsCode: |
        const {channel, text, ts, thread_ts: thread = ts} = $input.first().json;
        const key = `${channel} ${thread}`;
        return {channel, thread, key, question: text.replace(/^\s*<@\w+>/, '').trim() || 'Hello.', ...$getWorkflowStaticData('global')[key]};

  - name: Workspace
    type: workspace
    parameters:
      repository: https://github.com/example/shop.git # EDIT: or a clone on this machine
      read_only: true

  - name: Agent
    type: agent
    parameters:
      agent: "{{ $json.agent }}"
      workspace: "{{ $json.workspace }}"
      session_id: "{{ $json.session_id }}"
      prompt: "{{ $json.question }}"
      system_prompt: You answer questions about this repository in a chat. You cannot change it. Be brief, and name the files that you rely on.
      raise_on_error: false

  - name: Remember
    type: code
    parameters:
      jsCode: |
        const {agent, session_id, output, error_kind} = $input.first().json;
        const threads = $getWorkflowStaticData('global');
        const {key} = $('Recall').first().json;
        if (error_kind === 'session') delete threads[key];
        else if (session_id) threads[key] = {agent, session_id, at: Date.now()};
        for (const [name, thread] of Object.entries(threads)) {
          if (Date.now() - thread.at > 30 * 24 * 3600e3) delete threads[name];
        }
        // Escaped, the agent's words cannot call the whole channel.
        const text = error_kind ? `I could not answer (${error_kind}).` : output || 'I have nothing to say.';
        return {text: text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')};

  - name: Reply
    type: slack
    parameters:
      operation: post
      channelId: "={{ $('Recall').first().json.channel }}"
      text: "={{ $json.text }}"
      otherOptions: {thread_ts: {replyValues: {thread_ts: "={{ $('Recall').first().json.thread }}"}}}
