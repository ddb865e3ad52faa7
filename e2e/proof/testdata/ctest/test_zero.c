#include <assert.h>

int add(int a, int b);

int main(void) {
    assert(add(2, 0) == 2);
    return 0;
}
