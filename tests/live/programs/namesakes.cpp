// Functions that are called main, and are not the program's.
int *volatile nowhere;

namespace tool {
__attribute__((noinline)) int main() {
    return *nowhere;
}
} // namespace tool

struct App {
    __attribute__((noinline)) int main() { return tool::main() + 1; }
};

int main() {
    auto start = []() __attribute__((noinline)) { return App().main() + 1; };
    return start() + 1; // in main
}
