type: cliExecute
parameters:
  command: printf
  args: ["Hello, %s", "{{ $json.name }}"]
