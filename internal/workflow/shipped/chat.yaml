# An agent answers questions about a repository in Slack, and each thread is one conversation.
#
# Change the lines marked EDIT. It needs a slackApi credential with a signatureSecret, and `nightherd serve`.
# Have Slack send "app_mention" events to /webhook/chat. Whoever can mention the app can read the repository through it.
name: chat
on: {slack: app_mention, path: chat}
workspace:
  repository: https://github.com/example/shop.git # EDIT: or a clone on this machine
  fetch: true
  read_only: true

steps:
  - id: answer
    agent: "{{ event.plain_text || 'Hello.' }}"
    conversation: "{{ event.channel }} {{ event.thread_ts ?? event.ts }}"
    system_prompt: You answer questions about this repository in a chat. You cannot change it. Be brief, and name the files you rely on.
    raise_on_error: false
  - uses: slack
    with:
      channelId: "{{ event.channel }}"
      messageType: markdown
      text: "{{ steps.answer.error_kind ? `I could not answer (${steps.answer.error_kind}).` : steps.answer.output || 'No answer.' }}"
      otherOptions: {thread_ts: {replyValues: {thread_ts: "{{ event.thread_ts ?? event.ts }}"}}}
