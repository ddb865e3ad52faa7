#!/bin/sh
# Cargo starts every program through this. Under `cargo test --quiet` a test program would print
# only dots, and cargo would not say which program it is. Anything else runs as it is.
program=$1
shift
case $program in
*/deps/*)
	for argument; do
		shift
		case $argument in
		--quiet | -q) echo "     Running ($program)" ;;
		*) set -- "$@" "$argument" ;;
		esac
	done
	# The file holds the names of the only tests to run, which are plain identifiers.
	chosen=${0%/*}/cargo-tests
	[ ! -f "$chosen" ] || set -- "$@" $(cat "$chosen")
	;;
esac
exec "$program" "$@"
