// A process whose memory is mostly numbers: some that no compressor can shrink, and some that it can.
#include <stdint.h>
#include <stdlib.h>

enum { WEIGHTS = 12 << 20, LABELS = 16 << 20 };

struct Model {
  uint64_t *weights;
  int *labels;
};

int step(struct Model model) {
  return *(volatile int *)0 + model.labels[0];  // in step
}

int main(void) {
  struct Model model = {malloc(WEIGHTS * sizeof(uint64_t)), malloc(LABELS * sizeof(int))};
  for (uint64_t at = 0; at < WEIGHTS; ++at) model.weights[at] = (at * at * 0x9e3779b97f4a7c15) | 1ull << 63;
  for (int at = 0; at < LABELS; ++at) model.labels[at] = at % 1000;
  return step(model);  // in main
}
