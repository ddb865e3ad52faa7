# Sends Claude a file and asks about it, then has it act on its own answer. The
# first turn may only read; in the second, whatever it asks for is approved.
#
#   nightherd run examples/cloudcli/conversation.yaml --input '{"project": "/home/me/app", "file": "examples/sample/slug.js"}'
nodes:
  - name: Start
    type: manualTrigger

  - name: Read
    type: readWriteFile
    parameters:
      fileSelector: "={{ $json.file }}"

  - name: Ask
    type: cloudCli
    parameters:
      resource: conversation
      operation: send
      provider: claude
      projectPath: "{{ $('Start').item.json.project }}"
      message: What could go wrong in the attached script? Change nothing yet.
      binaryProperties: data
      approvalPolicy: deny
      failOnError: true

  - name: Follow up
    type: cloudCli
    parameters:
      resource: conversation
      operation: send
      sessionId: "{{ $json.sessionId }}"
      message: Write those findings to REVIEW.md.
      approvalPolicy: approve
      failOnError: true
