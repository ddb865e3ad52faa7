# Stands first on PATH in a program's place. It adds $options to the variable named $variable, which
# the check may have replaced, and starts the real program. A line above sets these variables.
eval "value=\$$variable"
case $value in
*"$options"*) ;;
*) export "$variable=${value:+$value$separator}$options" ;;
esac

# A version manager's shim may lead back here. What this process has tried is then passed over.
case $NIGHTHERD_TRIED in
"$$:"*) tried=$NIGHTHERD_TRIED ;;
*) tried=$$:$wrappers: ;;
esac
set -f
IFS=:
for folder in $PATH; do
	program=$folder/${0##*/}
	case $tried in
	*":$folder:"*) ;;
	*) [ -f "$program" ] && [ -x "$program" ] && NIGHTHERD_TRIED=$tried$folder: exec "$program" "$@" ;;
	esac
done
echo "${0##*/}: not found" >&2
exit 127
