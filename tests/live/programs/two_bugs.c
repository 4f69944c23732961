#include <string.h>
struct row { int key, value; };
__attribute__((noinline)) void update(volatile struct row *old, volatile struct row *fresh) {
  old->key = 1; // in first
  fresh->value = 2; // in second
}
int main(int argc, char **argv) {
  struct row row;
  update(strcmp(argv[1], "first") ? &row : 0, strcmp(argv[1], "second") ? &row : 0);
  return strcmp(argv[1], "none") != 0;
}
