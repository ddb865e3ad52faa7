set -e
./test_add
