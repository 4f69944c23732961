// Names and types that compilers store in several ways.
namespace grid {
template <class T, int N> struct Tile {
    T cells[N];
    template <class U> U pick(U *into) { return *into = cells[1]; } // in pick
};
struct Shape {
    unsigned long rows;
    Tile<short, 2> corner;
};
Shape whole = {9, {{4, 5}}};
} // namespace grid

int main() {
    grid::Tile<grid::Shape *, 1> shapes = {{&grid::whole}};
    return shapes.cells[0]->corner.pick<long>(nullptr); // in main
}
