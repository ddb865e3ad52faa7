#include <assert.h>

int add(int a, int b);

int main(void) {
    assert(add(2, 2) == 4);
    return 0;
}
