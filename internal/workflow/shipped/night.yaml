# From a list of tasks to a proved branch for each, as `nightherd fix --tasks` does.
#
#   nightherd run night.yaml --input '{"tasks": [{"text": "the date parser drops time zones"}, {"text": "support ISO weeks"}]}'
#
# The names after from_inputs are its inputs. `nightherd nodes night` explains them.
name: night
inputs:
  title: {default: "", description: Its name in lists of executions.}

steps:
  - id: night
    uses: night
    from_inputs: [tasks, fix, jobs, task_budget, until, in_order, combine, again, command]
  - {name: Give up, fail: "{{ steps.night.headline }}", if: "!steps.night.passed"}
