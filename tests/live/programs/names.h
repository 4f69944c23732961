// The compiler decides what each name means: SEE writes an expression with its value, for `print` to repeat.
#pragma once
#include <stdio.h>

extern FILE *seen;
// Calls since main. Each function that uses SEE calls the next one last.
extern int level;
#define SEE(...) fprintf(seen, "%d\t%s\t%d\n", level, #__VA_ARGS__, (int)(__VA_ARGS__))
#define NEXT(...) (++level, __VA_ARGS__)

namespace net {
extern int limit;
}
struct Registry {
    static int entries;
};
void in_other_file();
void in_library();
void last();
