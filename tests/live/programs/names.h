// The compiler decides what each name means: SEE writes an expression with its value, for `print` to repeat.
#pragma once
#include <stdio.h>

extern FILE *seen;
// Calls since main. Each function that uses SEE calls the next one last.
extern int level;
#define SEE_AS(name, value) fprintf(seen, "%d\t%s\t%d\n", level, #name, (int)(value))
#define SEE(name) SEE_AS(name, name)
#define NEXT(...) (++level, __VA_ARGS__)

namespace net {
extern int limit;
}
struct Registry {
    static int entries;
};
// The program and the library each have a copy of these, and the loader binds both to the program's.
inline thread_local int device = 70;
inline int &single() {
    static int kept = 71;
    return kept;
}
void in_other_file();
void in_library();
void last();
