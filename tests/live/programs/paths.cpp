// Events in places that are hard to name. Each handle is used once, and those from 0xbad up must not be listed.
#include <atomic>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

typedef struct CUevent_st *cudaEvent_t;
#define EVENT(number) ((cudaEvent_t)number)

struct Twice {
    cudaEvent_t event;
};
struct Left : Twice {};
struct Right : Twice {};
struct Both : Left, Right {};
struct Upper : Both {};
struct Lower : Both {};
struct Four : Upper, Lower {};
struct Shadow : Twice {
    cudaEvent_t event;
};
struct Forget {
    void operator()(cudaEvent_t) const {}
};

cudaEvent_t done = EVENT(0x10), ready = EVENT(0x11);
namespace stage {
cudaEvent_t ready = EVENT(0x12);
}
template <class T> cudaEvent_t per_type = nullptr;
[[gnu::used]] static cudaEvent_t own = EVENT(0x15);
void use_other_file();

cudaEvent_t *overloaded(int) {
    static cudaEvent_t kept = EVENT(0x17);
    return &kept;
}
cudaEvent_t *overloaded(char) {
    static cudaEvent_t kept = EVENT(0x18);
    return &kept;
}

struct Maker {
    cudaEvent_t *operator()(int) {
        static cudaEvent_t made = EVENT(0x19);
        return &made;
    }
    cudaEvent_t *operator()(char) {
        static cudaEvent_t made = EVENT(0x1a);
        return &made;
    }
};

template <class... Events> void crash(Events... events) { *(volatile int *)nullptr = sizeof...(events); }

int main() {
    use_other_file();
    per_type<char> = EVENT(0x13), per_type<short> = EVENT(0x14);
    cudaEvent_t done = EVENT(0x20);
    Both both{{{EVENT(0x21)}}, {{EVENT(0x22)}}};
    Four four{{{{{EVENT(0x23)}}, {{EVENT(0x24)}}}}, {{{{EVENT(0x25)}}, {{EVENT(0x26)}}}}};
    Shadow shadow{{EVENT(0x27)}, EVENT(0x28)};
    std::multimap<int, cudaEvent_t> repeated{{1, EVENT(0x29)}, {1, EVENT(0x2a)}};
    std::map<char, cudaEvent_t> lettered{{'a', EVENT(0x2b)}};
    std::unordered_map<int, cudaEvent_t> hashed{{7, EVENT(0x2c)}};
    std::map<cudaEvent_t, int> keyed{{EVENT(0x2d), 1}};
    std::unique_ptr<CUevent_st, Forget> owned(EVENT(0x2e));
    std::shared_ptr<CUevent_st> shared(EVENT(0x2f), Forget());
    std::forward_list<cudaEvent_t> forward{EVENT(0x30), EVENT(0x31)};
    std::list<cudaEvent_t> linked{EVENT(0x32)};
    std::deque<cudaEvent_t> queued{EVENT(0x33)};
    std::vector<cudaEvent_t> shrunk{EVENT(0x34), EVENT(0xbad)};
    shrunk.pop_back();
    auto end = shrunk.end();
    auto wrapped = std::ref(*new Twice{EVENT(0x35)});
    std::atomic<Twice> swapped{{EVENT(0x38)}};
    std::weak_ptr<Twice> expired = std::make_shared<Twice>(Twice{EVENT(0xbad)});
    Maker()(0), Maker()('a');
    crash(EVENT(0x36), EVENT(0x37));
}
