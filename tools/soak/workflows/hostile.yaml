# The soak's hostile workflow. It doubles its items for as long as it is let, on one of the workers.
name: hostile
nodes:
  - {name: Start, type: webhook, parameters: {path: hostile, httpMethod: POST}}
  - {name: Split, type: noOp, runsOn: pool}
  - {name: Join, type: merge}
connections:
  Start: {main: [[{node: Split}]]}
  Split: {main: [[{node: Join, index: 0}, {node: Join, index: 1}]]}
  Join: {main: [[{node: Split}]]}
