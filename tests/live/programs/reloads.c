// Uses a library's thread-local, and replaces the library by another, which takes over its module ID.
// The first argument counts libraries to load before them. With a second, it uses the new thread-local too.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void step(void *library) { ((int (*)(void))dlsym(library, "step"))(); }

int main(int argc, char **argv) {
    char name[32];
    for (int index = 1; index <= atoi(argv[1]); index++) {
        sprintf(name, "./libother%d.so", index);
        dlopen(name, RTLD_NOW);
    }
    void *library = dlopen("./libold.so", RTLD_NOW);
    step(library);
    dlclose(library);
    library = dlopen("./libnew.so", RTLD_NOW);
    if (argc > 2) step(library);
    abort();
}
