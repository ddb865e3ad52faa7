version: "2"

run:
  build-tags: [dist, postgres, projects, cloudcli, moreagents, browser, n8n, night, forges]

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      locale: ""
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: example_test\.go, text: exitAfterDefer}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
