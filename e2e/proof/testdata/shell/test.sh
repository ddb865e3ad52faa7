set -e
. ./calc.sh
add 2 2 | diff golden/sum.txt -
echo ok
