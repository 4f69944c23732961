// For gfx1250, whose waves have up to 1,024 vector registers. Instructions name only their low 8 bits.
#include "prelude.h"

#define TEN(tens) "v" #tens "0", "v" #tens "1", "v" #tens "2", "v" #tens "3", "v" #tens "4", \
                  "v" #tens "5", "v" #tens "6", "v" #tens "7", "v" #tens "8", "v" #tens "9"
#define FIFTY(a, b, c, d, e) TEN(a), TEN(b), TEN(c), TEN(d), TEN(e)

NOINLINE void stop(int value) {
  if (value < 0)
    __builtin_trap();
}

// With v0 to v255 taken, its return address is kept in a higher register.
NOINLINE int crowded(int value) {
  asm volatile("" : : : FIFTY(, 1, 2, 3, 4), FIFTY(5, 6, 7, 8, 9), FIFTY(10, 11, 12, 13, 14),
               FIFTY(15, 16, 17, 18, 19), FIFTY(20, 21, 22, 23, 24), "v250", "v251", "v252", "v253", "v254", "v255");
  stop(value);
  return value + 1;
}

#define EACH _Pragma("unroll") for (int i = 0; i < 280; i++)
#define LOAD(name) int name = *data, after_##name[280]; EACH after_##name[i] = *data
#define STORE(name) *data = name; EACH *data = after_##name[i]

// The arrays spread the four named values over the four banks of 256 registers.
__global__ __attribute__((amdgpu_flat_work_group_size(1, 128))) void wide_kernel(volatile int* data) {
  data += __builtin_amdgcn_workitem_id_x();
  LOAD(first); LOAD(second); LOAD(third);
  int fourth = *data;
  if (first < 0)
    __builtin_trap();
  STORE(first); STORE(second); STORE(third);
  *data = fourth;
}

__global__ __attribute__((amdgpu_flat_work_group_size(1, 128))) void crowded_kernel(int* data) {
  data[0] = crowded(data[1]);
}
