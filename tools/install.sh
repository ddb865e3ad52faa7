# Sourced by the other scripts here.

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages NAME... installs with the system's package manager.
install_packages() (
	# Make targets may run side by side, and a package manager refuses to.
	exec 9</etc/os-release
	flock 9
	echo "Installing $*" >&2
	if command -v apt-get >/dev/null; then
		as_root apt-get update -qq
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
	elif command -v dnf >/dev/null; then
		as_root dnf install -y -q "$@"
	elif command -v pacman >/dev/null; then
		as_root pacman -S --needed --noconfirm "$@"
	elif command -v zypper >/dev/null; then
		as_root zypper --non-interactive install "$@"
	else
		echo "No known package manager here; install these yourself: $*" >&2
		exit 1
	fi
)

# need COMMAND PACKAGE... installs the packages unless the command exists.
need() {
	command -v "$1" >/dev/null || { shift && install_packages "$@"; }
}

# cache_folder NAME PINS prints the real path of a folder in the user's cache, which all checkouts share.
# PINS is any text that decides the folder's content. Folders that were not used for a month are removed.
cache_folder() (
	root=${XDG_CACHE_HOME:-$HOME/.cache}/nightherd-dev
	folder=$root/$1-$(echo "$2 $(uname -sm)" | git hash-object --stdin | cut -c1-12)
	mkdir -p "$folder" && touch "$folder" || exit
	find "$root" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} +
	cd "$folder" && pwd -P
)

# enter_cache NAME PINS changes to that folder, and makes .cache/NAME a link to it. No other script can
# enter the folder until this one has ended.
enter_cache() {
	cache=$(cache_folder "$1" "$2")
	mkdir -p .cache
	rm -rf ".cache/$1"
	ln -s "$cache" ".cache/$1"
	cd "$cache"
	exec 8<.
	flock 8
}

# npm_install DIR gives DIR the node_modules that its lockfile pins, unless it has them. They are installed
# in the user's cache, and linked or copied from there.
npm_install() (
	need npm nodejs npm || exit
	! cmp -s "$1/package-lock.json" "$1/node_modules/.installed" || exit 0
	project=$PWD/$1
	cache=$(cache_folder "npm-${1##*/}" "$(cat "$1/package.json" "$1/package-lock.json"; node --version)") || exit
	cd "$cache" && exec 8<. && flock 8 || exit
	if [ ! -e node_modules/.installed ]; then
		echo "Installing the pinned packages of $1" >&2
		cp "$project/package.json" "$project/package-lock.json" . || exit
		[ ! -e "$project/.npmrc" ] || cp "$project/.npmrc" . || exit
		npm ci --no-audit --no-fund --loglevel=error >&2 || exit
		cp package-lock.json node_modules/.installed || exit
	fi
	# The folder gets its name last, so that one which is half copied is never taken for a whole one.
	partial=$project/node_modules.partial
	rm -rf "$project/node_modules" "$partial"
	cp -al node_modules "$partial" 2>/dev/null || { rm -rf "$partial" && cp -a node_modules "$partial"; } || exit
	mv "$partial" "$project/node_modules"
)

# pinned_tool NAME VERSION PACKAGE prints the path of a program that is written in Go. If need be it
# installs that in .cache: from conda-forge, or without micromamba by compiling PACKAGE.
pinned_tool() {
	prefix=$PWD/.cache/$1-$2
	if [ ! -x "$prefix/bin/$1" ]; then
		echo "Installing $1 $2" >&2
		if command -v micromamba >/dev/null; then
			micromamba create -q -y -p "$prefix" -c conda-forge "$1=$2" >&2 || return
		else
			GOBIN=$prefix/bin go install "$3@v$2" || return
		fi
	fi
	echo "$prefix/bin/$1"
}
