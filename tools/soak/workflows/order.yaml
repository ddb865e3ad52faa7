# The soak's ordinary workflow. Each request to the ledger shows the receipt of the one before it.
name: order
nodes:
  - {name: Order, type: webhook, parameters: {path: order, httpMethod: POST}}
  # This step may not be repeated, so a crash during it needs a person.
  - name: Pay
    type: httpRequest
    runsOn: pool
    parameters: {method: POST, url: "={{ $vars.ledger }}/{{ $json.body.n }}/Pay?after=0", trustInput: true}
  - name: Reserve
    type: httpRequest
    runsOn: pool
    retryOnFail: true
    parameters: {method: POST, url: "={{ $vars.ledger }}/{{ $json.order }}/Reserve?after={{ $json.receipt }}", trustInput: true}
  - name: Every tenth
    type: if
    parameters:
      conditions:
        conditions:
          - {leftValue: "={{ $json.order % 10 }}", rightValue: 0, operator: {type: number, operation: equals}}
  - name: Check
    type: cliExecute
    runsOn: pool
    parameters: {command: sleep, args: ["0.3"], networkAccess: isolated}
  - name: Download
    type: httpRequest
    runsOn: pool
    retryOnFail: true
    parameters: {url: "={{ $vars.ledger }}/file", options: {response: {response: {responseFormat: file}}}}
  - name: Ship
    type: httpRequest
    runsOn: pool
    retryOnFail: true
    parameters:
      method: POST
      url: "={{ $vars.ledger }}/{{ $('Reserve').first().json.order }}/Ship?after={{ $('Reserve').first().json.receipt }}"
      trustInput: true
connections:
  Order: {main: [[{node: Pay}]]}
  Pay: {main: [[{node: Reserve}]]}
  Reserve: {main: [[{node: Every tenth}]]}
  Every tenth: {main: [[{node: Check}], [{node: Ship}]]}
  Check: {main: [[{node: Download}]]}
  Download: {main: [[{node: Ship}]]}
