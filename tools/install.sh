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

# npm_install DIR installs what DIR's lockfile pins, unless that has been done.
npm_install() {
	need npm nodejs npm
	if ! cmp -s "$1/package-lock.json" "$1/node_modules/.installed"; then
		echo "Installing the pinned packages of $1" >&2
		(cd "$1" && npm ci --no-audit --no-fund --loglevel=error >&2)
		cp "$1/package-lock.json" "$1/node_modules/.installed"
	fi
}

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
