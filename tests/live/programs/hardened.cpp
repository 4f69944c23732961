// Misuses that a hardened C++ library catches. The argument picks one.
#include <cstring>
#include <optional>
#include <vector>

#define MISUSE extern "C" __attribute__((noinline)) int

MISUSE subscript(std::vector<int> &sizes, int index) {
    return sizes[index]; // in subscript
}

MISUSE either(std::vector<int> &sizes, std::optional<int> &limit) {
    int first = sizes.front();
    return first + *limit; // in either
}

MISUSE both(std::vector<int> &sizes, int index) {
    int first = sizes[index - 6]; // in earlier
    sizes.push_back(first);
    return first + sizes[index]; // in later
}

int main(int argc, char **argv) {
    std::vector<int> sizes{1, 2, 3};
    std::optional<int> limit;
    if (argc > 5)
        limit = argc;
    if (!strcmp(argv[1], "both"))
        return 1 + both(sizes, argc + 4);
    return 1 + (strcmp(argv[1], "subscript") ? either(sizes, limit) : subscript(sizes, argc + 4));
}
