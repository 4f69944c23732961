// Dies in the way that its argument names, or waits to have its picture taken.
#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct node {
  long key;
  struct node* next;
  int weight;
};

static int accumulate(int total, int amount) {
  return total + amount;
}

static int next_weight(const struct node* node) {
  return node->next->weight;
}

static int element(const int* values, int index, int count) {
  assert(index < count && "index out of range");
  return values[index];
}

static void give_up(const char* reason) {
  abort();
}

static int wait_for_input(int step) {
  return pause();
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  struct node last = {7, NULL, 2};
  int values[3] = {10, 20, 30};
  if (strcmp(mode, "overflow") == 0)
    return accumulate(INT_MAX, 1);
  if (strcmp(mode, "segv") == 0)
    return next_weight(&last);
  if (strcmp(mode, "assert") == 0)
    return element(values, 3, 3);
  if (strcmp(mode, "abort") == 0)
    give_up("no device");
  return wait_for_input(41);
}
