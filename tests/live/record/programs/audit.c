// A user's own LD_AUDIT library.
#define _GNU_SOURCE
#include <link.h>
#include <string.h>
#include <unistd.h>

unsigned la_version(unsigned version) { return version; }
unsigned la_objopen(struct link_map* map, Lmid_t space, uintptr_t* cookie) {
  if (strstr(map->l_name, "libcuda.so")) write(1, "audited\n", 8);
  return 0;
}
