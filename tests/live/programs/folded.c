// Identical functions, for a compiler or linker to fold. The argument picks the one that faults.
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
int *volatile nowhere;
int depth(int *sizes);

APART int width(int *sizes) {
    return sizes[1] + 7; // in width
}

APART int height(int *sizes) {
    return sizes[1] + 7; // in height
}

APART int wide(int *sizes) {
    return width(sizes) * 5; // in wide
}

APART int tall(int *sizes) {
    return height(sizes) * 5; // in tall
}

APART static int rows(int *sizes, int count) {
    return printf("%d\n", sizes[count]) + count; // in rows
}

APART static int columns(int *sizes, int count) {
    return printf("%d\n", sizes[count]) + count; // in columns
}

APART static int layers(int *extents, int number) {
    // It is longer than its twins, so their lines say nothing of its own.
    return printf("%d\n", extents[number]) + number; // in layers
}

APART static int red(int *pixel, int index, int unused) {
    return pixel[index] * 3; // in red
}

APART static int green(int *pixel, int index, int unused) {
    return pixel[index] * 3; // in green
}

int (*volatile measure)(int *) = height;

int main(int argc, char **argv) {
    int sum = 0;
#define CALL(function, ...) sum += strcmp(argv[1], #function) ? 0 : function(__VA_ARGS__)
    CALL(wide, nowhere);
    CALL(tall, nowhere);
    CALL(depth, nowhere);
    CALL(measure, nowhere);
    CALL(rows, nowhere, argc);
    CALL(columns, nowhere, argc);
    CALL(layers, nowhere, argc);
    CALL(red, nowhere, argc, argc);
    CALL(green, nowhere, argc, argc);
    return sum + 1;
}
