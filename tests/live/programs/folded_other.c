// A twin of functions in another unit.

int depth(int *sizes) {
    return sizes[1] + 7; // in depth
}
