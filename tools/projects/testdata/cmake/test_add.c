int add(int a, int b);

int main(void) { return add(2, 2) != 4; }
