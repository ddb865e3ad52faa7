#!/bin/sh
# Prints the licences of all that is in the binary: Go itself, each module, and the scripts
# that are embedded.
set -eu
export LC_ALL=C

heading() { printf '\n%s\n%s\n%s\n' "$rule" "$1" "$rule"; }
rule=--------------------------------------------------------------------------------

# texts prints the licence files in the folders on its input, of which there must be one.
texts() {
	files=$(while read -r dir; do
		find "$dir" -maxdepth 1 -type f ! -name '*.go' \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' -o -iname 'patents*' \)
	done | sort -u)
	[ -n "$files" ] || { echo "No licence was found for $1" >&2 && exit 1; }
	heading "$1"
	echo "$files" | while read -r file; do echo && cat "$file"; done
}

cat <<'END'
nightherd includes the software below, unchanged. The source of a Go module, which the
Mozilla Public License gives you a right to, is at the address that is its name, and
`go mod download -json NAME@VERSION` fetches it.
END

root=$(go env GOROOT)
# Distributions keep Go's licence elsewhere. Its own modules have the same one.
[ -f "$root/LICENSE" ] || root=$(go list -m -f '{{.Dir}}' golang.org/x/sys)
echo "$root" | texts "Go's runtime and standard library"

# Each line is a module, and a folder that is its top or one of its packages.
folders=$(for os in linux darwin; do
	GOOS=$os go list -deps -f '{{$dir := .Dir}}{{with .Module}}{{if not .Main -}}
		{{.Path}}@{{.Version}} {{.Dir}}{{"\n"}}{{.Path}}@{{.Version}} {{$dir}}{{end}}{{end}}' ./cmd/nightherd
done | sort -u)
for module in $(echo "$folders" | cut -d' ' -f1 | uniq); do
	echo "$folders" | grep -F "$module " | cut -d' ' -f2- | texts "$module"
done

for dir in internal/expr/js/thirdparty/*; do
	echo "$dir" | texts "${dir##*/} (JavaScript)"
done
