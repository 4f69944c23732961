// A chain of calls through every kind of scope.
namespace mesh {
struct Cell {
    Cell(int* out);
    template <class T> __attribute__((noinline)) static void put(T* out) { *out = 1; }
};

Cell::Cell(int* out) { put(out); }

namespace {
__attribute__((noinline)) void unnamed(int* out) { Cell cell(out); }
}

__attribute__((noinline)) static void internal(int* out) { unnamed(out); }

__attribute__((always_inline)) inline void inlined(int* out) { internal(out); }
}

int main() { mesh::inlined(nullptr); }
