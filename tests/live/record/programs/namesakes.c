// Libraries that have symbols with the names of the driver's. A macro picks one, and its `go` returns what it got.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#if defined VARIABLE
// As cuew does.
int (*cuCtxSynchronize)(void);
int go(void) {
  if (cuCtxSynchronize) return -1;
  cuCtxSynchronize = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize");
  return cuCtxSynchronize();
}
#elif defined STUB
int cuCtxSynchronize(void) { return STUB; }
int go(void) { return cuCtxSynchronize(); }
#elif defined LINKED
int cuCtxSynchronize(void);
int go(void) { return cuCtxSynchronize(); }
#elif defined WEAK
__attribute__((weak)) int cuCtxSynchronize(void);
int go(void) { return cuCtxSynchronize ? cuCtxSynchronize() : 100; }
#elif defined FORWARDER
int cuCtxSynchronize(void) {
  dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  return ((int (*)(void))dlsym(RTLD_DEFAULT, "cuCtxSynchronize"))();
}
int go(void) { return cuCtxSynchronize(); }
#elif defined PROBE
int go(void) {
  dlopen("libcuda.so.1", RTLD_NOW);
  return dlsym(dlopen(0, RTLD_NOW), "cuCtxSynchronize") ? -1 : 100;
}
#elif defined SHIM
typedef int Launch(void*, int, int, int, int, int, int, int, void*, void*, void*);
int cuLaunchKernel(void* f, int a, int b, int c, int d, int e, int g, int h, void* stream, void* values, void* extra) {
  Launch* real = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
  return real(f, a, b, c, d, e, g, h, stream, values, extra);
}
#elif defined COPY
// The program gets a copy of the library's variable.
extern int (*cuCtxSynchronize)(void);
int go(void);
int main(void) {
  int was_set = cuCtxSynchronize != 0, got = go();
  printf("%d %d %d ", was_set, got, cuCtxSynchronize != 0);
}
#else
// Opens each library after the first argument, which says how to bind.
int main(int count, char** words) {
  for (int i = 2; i < count; i++) {
    int (*go)(void) = dlsym(dlopen(words[i], words[1][0] == 'l' ? RTLD_LAZY : RTLD_NOW), "go");
    printf("%d ", go());
  }
}
#endif
