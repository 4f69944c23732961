#include <pybind11/pybind11.h>
static float table[4];
__attribute__((noinline)) void named(long at) { table[at] = 2; } // in named
PYBIND11_MODULE(bound, module) {
  module.def("get", [](long at) { return table[at]; }); // in get
  module.def("set", [](long at) { table[at] = 1; }); // in set
  module.def("twice", [](long at) { return table[at] * 2; }); // in twice
  module.def("named", &named);
}
