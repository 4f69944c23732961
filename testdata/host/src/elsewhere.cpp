// The definition of a type that classes.cpp only declares.
#include "elsewhere.h"

struct widget { int width, height; };

widget* make_widget() {
  return new widget{640, 480};
}
