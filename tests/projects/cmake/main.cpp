#include <cstdio>

int scaled(int value);
const char *compiler();

int main() { std::printf("%d beside %s\n", scaled(14), compiler()); }
