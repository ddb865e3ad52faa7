CFLAGS = -I. -Wall -Werror
SRCS = calc.c

test: test_add
	sh scripts/ci.sh

test_add: test_add.c $(SRCS)
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)
