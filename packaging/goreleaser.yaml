# tools/dist/build.sh gathers dist/work/files and sets the variables. It always builds a
# snapshot, since that needs no tag and no remote, and publishes nothing.
version: 2
project_name: nightherd
dist: dist/work/out

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/nightherd
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X github.com/nightherd-dev/nightherd/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"

archives:
  - name_template: "nightherd_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    builds_info: &owned {owner: root, group: root, mtime: "{{ .Env.COMMIT_TIME }}"}
    files:
      - {src: dist/work/files, dst: ., info: *owned}

nfpms:
  - formats: [deb]
    file_name_template: "nightherd_{{ .Version }}_{{ .Arch }}"
    maintainer: The nightherd maintainers <nightherd@example.invalid>
    description: |-
      run coding agents unattended, as sandboxed steps of a workflow
      nightherd runs agents such as Claude Code and Codex in a sandbox that keeps
      their keys outside, checks their work, and resumes after a crash. Workflows
      are in n8n's format, or a few lines of YAML.
    section: devel
    priority: optional
    dependencies: [bubblewrap, ca-certificates, git]
    mtime: "{{ .Env.COMMIT_TIME }}"
    contents:
      - {src: dist/work/files/completions/nightherd.bash, dst: /usr/share/bash-completion/completions/nightherd}
      - {src: dist/work/files/completions/nightherd.zsh, dst: /usr/share/zsh/vendor-completions/_nightherd}
      - {src: dist/work/files/completions/nightherd.fish, dst: /usr/share/fish/vendor_completions.d/nightherd.fish}
      - {src: dist/work/files/packaging/nightherd@.service, dst: /usr/lib/systemd/system/nightherd@.service}
      - {src: dist/work/files/packaging/nightherd-bwrap, dst: /usr/share/nightherd/nightherd-bwrap}
      - {src: dist/work/files/workflow.schema.json, dst: /usr/share/nightherd/workflow.schema.json}
      - {src: dist/work/files/README.md, dst: /usr/share/doc/nightherd/README.md}
      - {src: dist/work/files/THIRD-PARTY-LICENSES, dst: /usr/share/doc/nightherd/THIRD-PARTY-LICENSES}
      - {src: dist/work/files/docs, dst: /usr/share/doc/nightherd/docs}
      - {src: dist/work/files/examples, dst: /usr/share/doc/nightherd/examples}
      - {src: packaging/deb/copyright, dst: /usr/share/doc/nightherd/copyright, file_info: {mode: 0644}}
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
      postremove: packaging/deb/postrm
    deb:
      triggers:
        interest_noawait: [/etc/apparmor.d]
      lintian_overrides:
        - statically-linked-binary

checksum:
  name_template: SHA256SUMS
  extra_files: [{glob: dist/*.tgz}]
