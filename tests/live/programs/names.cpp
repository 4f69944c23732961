// Names that have namesakes. Every value is different.
#include "names.h"

FILE *seen;
int level;

int count = 1, depth = 2, width = 3, id = 4, limit = 5, entries = 6, shade = 7, lanes = 8;
int port = 9, shared_port = 10;
extern int copied;
static int file_own = 11;

template <class T> int size_of = 100 + sizeof(T);

namespace tuning {
int depth = 12, width = 13, spare = 14;
namespace deep {
int leaf = 15;
}
} // namespace tuning
namespace lib {
inline namespace v2 {
int version = 16;
}
} // namespace lib
namespace alias = tuning::deep;

struct Top {
    int a = 20, b = 21;
};
struct Plain : virtual Top {};
struct Hiding : virtual Top {
    int a = 22;
};
struct Diamond : Plain, Hiding {};

struct Twice {
    int x = 23;
};
struct Left : Twice {};
struct Right : Twice {
    Right() { x = 24; }
};
struct Both : Left, Right {};

struct Counted : Registry {
    static int count;
    static constexpr int lanes = 30;
    enum Shade { shade = 31 };
};
int Counted::count = 32;

namespace net {
struct Server : Counted {
    int id = 40;
    void handle() {
        auto by_copy = [*this] {
            SEE(id);
            NEXT(in_other_file());
        };
        auto by_pointer = [this, &by_copy] {
            SEE(id), SEE(this->id);
            NEXT(by_copy());
        };
        id = 41;
        SEE(id), SEE(::id), SEE(count);
        NEXT(by_pointer());
    }
    static void start() {
        Shade used = shade;
        SEE(count), SEE(::count), SEE(lanes), SEE(shade), SEE(entries), SEE(limit), SEE(::limit), SEE(used);
        NEXT(Server().handle());
    }
};
} // namespace net

template <int lanes> void with_parameter() {
    using namespace tuning;
    SEE(lanes), SEE(spare);
    NEXT(net::Server::start());
}

void with_using() {
    using tuning::depth;
    using namespace tuning;
    SEE(depth), SEE(::depth), SEE(spare), SEE(deep::leaf), SEE(alias::leaf), SEE(lib::version), SEE(lib::v2::version);
    NEXT(with_parameter<75>());
}

int main() {
    seen = fopen("seen", "w");
    Diamond diamond;
    Both both;
    int squares[9] = {0, 1, 4, 9, 16, 25, 36, 49, 64};
    copied += 1;
    SEE(diamond.a), SEE(diamond.b), SEE(diamond.Top::a), SEE(diamond.Plain::a), SEE(both.Left::x), SEE(both.Right::x);
    SEE(size_of<char>), SEE(size_of<double>), SEE(squares[010]), SEE(port), SEE(file_own), SEE(Counted::lanes);
    device = 72, single() = 73;
    NEXT(with_using());
    int later = 76;
}

void last() {
    fclose(seen);
    *(volatile int *)nullptr = 0;
}
