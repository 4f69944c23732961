#include "job.h"

MODE launch_from_plugin(CUfunction add) {
  LAUNCH(0, X);  // in launch_from_plugin
}
void free_and_launch_from_plugin(CUfunction kernel) { CU(cuMemFree, X), launch_from_plugin(kernel); }
