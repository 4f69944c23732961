#include "names.h"

// The program has a namesake of each of these two, and the loader binds only the second to it.
__attribute__((visibility("hidden"))) int port = 60;
int shared_port = 61;
// The loader moves this one into the program.
int copied = 62;

void in_library() {
    SEE(port), SEE(shared_port), SEE(copied), SEE(device), SEE_AS(single::kept, single());
    NEXT(last());
}
