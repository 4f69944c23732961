// `main` has a local for each name that `step` sees elsewhere, or does not see.
int total = 1;
static int own = 2;
extern int shared;
namespace tuning { int rate = 4, limit = 9; }
int rate = 5, count = 6, limit = 10;

struct Counter { int count = 7; };

template <class Base> struct Stepper : Base {
    void run();
};

namespace tuning {
int step() { return total + own + shared + rate + *(volatile int*)nullptr; }
}

// `count` is the global, since the base depends on a parameter. The debug info does not say so.
template <class Base> void Stepper<Base>::run() { count = tuning::step(); }

static int later = 8;

int main() {
    int total = 11, own = 12, shared = 13, rate = 14, later = 15, mine = 16;
    Stepper<Counter>().run();
    using tuning::limit;
    return limit + total + own + shared + rate + later + mine + ::later;
}
