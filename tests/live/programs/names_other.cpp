#include "names.h"

int net::limit = 50;
int Registry::entries = 51;
static int file_own = 52, width = 53;

void in_other_file() {
    SEE(file_own), SEE(width);
    NEXT(in_library());
}
