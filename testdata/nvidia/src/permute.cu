// Thrust's kernel reads through a map with one wild entry, and overwrites the high half of each address.
#include <thrust/device_vector.h>
#include <thrust/gather.h>

int main() {
  thrust::device_vector<int> map(128, 1);
  thrust::device_vector<float> in(128), out(128);
  map[37] = 1 << 28;
  thrust::gather(map.begin(), map.end(), in.begin(), out.begin());
}
