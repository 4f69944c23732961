// Misuses of the heap that end inside whichever allocator is in use. The argument picks one.
#include <cstdlib>
#include <cstring>

#define MISUSE extern "C" __attribute__((noinline)) void
void *volatile wild = (void *)0x123456780;
void *volatile kept;

MISUSE release() {
    free(wild); // in release
    kept = nullptr;
}

MISUSE destroy() {
    delete[] (char *)wild; // in destroy
    kept = nullptr;
}

MISUSE grow() {
    kept = realloc(wild, 4096); // in grow
}

MISUSE forward() {
    free(wild); // in forward
}

int main(int, char **argv) {
    kept = malloc(8);
    if (!strcmp(argv[1], "release"))
        release();
    if (!strcmp(argv[1], "destroy"))
        destroy();
    if (!strcmp(argv[1], "grow"))
        grow();
    if (!strcmp(argv[1], "forward"))
        forward();
    return 1;
}
