# Stands first on PATH in a program's place. It adds $options to the variable named $variable, which
# the check may have replaced, and starts the real program. A line above sets these variables.
eval "value=\$$variable"
case $value in
*"$options"*) ;;
*) export "$variable=${value:+$value$separator}$options" ;;
esac

name=${0##*/}
set -f
IFS=:
for folder in $PATH; do
	[ "$folder" != "$wrappers" ] && [ -f "$folder/$name" ] && [ -x "$folder/$name" ] || continue
	# A version manager's shim leads back here if it is set to the system's version. It is then passed over.
	case $folder in
	*/shims)
		mark="<$$ $folder/$name>"
		case $NIGHTHERD_SHIMS in *"$mark"*) continue ;; esac
		export NIGHTHERD_SHIMS="$NIGHTHERD_SHIMS$mark"
		;;
	esac
	exec "$folder/$name" "$@"
done
echo "$name: not found" >&2
exit 127
