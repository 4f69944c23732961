// Values that are not stored as their plain types are. Each is read, or marked.
#include <string.h>

#ifdef __clang__
typedef float three __attribute__((ext_vector_type(3)));
three points[2] = {{1, 2, 3}, {4, 5, 6}}; // clang points[1] => {[0] = 4, [1] = 5, [2] = 6}
_BitInt(12) narrow; // clang narrow => -2
#else
struct __attribute__((scalar_storage_order("big-endian"))) header {
    short port;
    float scale;
    int lengths[2];
    unsigned flags : 3;
} header = {-80, 1.5, {1, 2}, 5};
// gnu header.port => -80
// gnu header.scale => 1.5
// gnu header.lengths => {[0] = 1, [1] = 2}
// gnu header.flags => <unreadable debug info: unsupported DW_AT_endianity>
_Decimal64 price = 1.25dd; // gnu price => <unreadable debug info: unsupported DW_ATE_decimal_float>
int __seg_gs* relative = (int __seg_gs*)0x10; // gnu *relative => <unreadable debug info: unknown address space>
#endif

int main(void) {
#ifdef __clang__
    memcpy(&narrow, "\xfe\x5f", 2);
#endif
    __builtin_trap();
}
