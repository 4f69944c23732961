// A bad pointer and a bad index, each deep in a struct that the kernel takes by value.
#include "trial.h"

struct Extent {
  int pad;
  int starts[3];
};
struct Matrix {
  Extent extent;
  const float* values;
};

__global__ void first_of_row(Matrix a, float* out) { out[threadIdx.x] = a.values[a.extent.starts[2] + threadIdx.x]; }

int main(int, char** argv) {
  std::vector<float> on_host(32);
  float *values = device<float>("values", 32), *out = device<float>("out", 32);
  MODE("pointer") first_of_row<<<1, 32>>>({{}, on_host.data()}, out);
  MODE("index") first_of_row<<<1, 32>>>({{0, {0, 0, 1 << 30}}, values}, out);
  return finish();
}
