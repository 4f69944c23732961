export module shapes.flat;

export namespace flat {
struct Box {
    int* width;
    int area(Box other);
};
template <class T, class U> int measure(T one, U* other) { return *one.width + *other->width; }
}

int flat::Box::area(Box other) { return measure(*this, &other); }

export int total(flat::Box box) { return box.area(box); }
