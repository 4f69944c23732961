// As in PyTorch's gather, an installed package's kernel checks an index, and has all its arguments in one struct.
#include "trial.h"

#line 1 "/src/site-packages/ops/gather.cu"
struct Arguments {
  float *out, *table;
  long *indices, rows;
};

__global__ void gather_rows(Arguments all) {
  long row = all.indices[threadIdx.x];
  assert(row >= 0 && row < all.rows);
  all.out[threadIdx.x] = all.table[row];
}

int main() {
  long* indices = device("indices", with<long>(32, 20, -100));
  gather_rows<<<1, 32>>>({device<float>("out", 32), device<float>("table", 50), indices, 50});
  return finish();
}
