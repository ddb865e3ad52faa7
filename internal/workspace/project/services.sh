# is_listening PORT
# The kernel's tables give ports in hexadecimal, and the state 0A for a socket that listens.
is_listening() {
	grep -qs "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") [0-9A-F:]* 0A " /proc/net/tcp /proc/net/tcp6
}

is_ready() {
	{ test -z "$port" || is_listening "$port"; } && { test -z "$ready" || timeout "$seconds" sh -c -- "$ready" >"$log.ready" 2>&1; }
}

give_up() {
	echo "nightherd: service $number did not start: $1"
	tail -q -n 40 "$log" "$log.ready" 2>/dev/null
	exit 1
}

seconds_since_boot() {
	read -r uptime _ </proc/uptime
	echo "${uptime%.*}"
}

# start_service NUMBER LOG RUN PORT READY INIT SECONDS
start_service() {
	number=$1 log=$2 run=$3 port=$4 ready=$5 init=$6 seconds=$7
	mkdir -p "${log%/*}"
	# A line that exits with 0 has left its server running in the background.
	{ sh -c -- "$run" || echo $? >"$log.exit"; } >>"$log" 2>&1 &
	deadline=$(($(seconds_since_boot) + seconds))
	until is_ready; do
		if test -s "$log.exit"; then
			give_up "it ended with exit code $(cat "$log.exit")"
		fi
		if test "$(seconds_since_boot)" -gt "$deadline"; then
			give_up "it was not ready${port:+ on port $port} after $seconds s"
		fi
		sleep 0.05
	done
	test -z "$init" || sh -c -- "$init" >>"$log" 2>&1 || give_up "its init line ended with exit code $?"
}
