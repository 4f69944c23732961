// Preloaded, it cuts the file $SHORTEN to $KEEP bytes just after it is mapped, as another process might.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
void *mmap64(void *at, size_t size, int protection, int flags, int file, off64_t offset) {
  void *(*next)(void *, size_t, int, int, int, off64_t) = dlsym(RTLD_NEXT, "mmap64");
  void *mapped = next(at, size, protection, flags, file, offset);
  struct stat opened, wanted;
  if (file >= 0 && !fstat(file, &opened) && !stat(getenv("SHORTEN"), &wanted) && opened.st_ino == wanted.st_ino)
    if (truncate(getenv("SHORTEN"), atol(getenv("KEEP")))) abort();
  return mapped;
}
