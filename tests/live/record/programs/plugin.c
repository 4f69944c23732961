#include "job.h"

MODE launch_from_plugin(CUfunction add) {
  LAUNCH(0, X);  // in launch_from_plugin
}
