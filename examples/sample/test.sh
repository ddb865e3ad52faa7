#!/bin/sh
failed=0
check() {
	got=$(sh slug.sh "$1")
	if [ "$got" = "$2" ]; then echo "ok   $1"; else echo "FAIL $1: got $got, want $2" && failed=1; fi
}
check "Night Herd" night-herd
check "Sheep, counted twice!" sheep-counted-twice
exit $failed
