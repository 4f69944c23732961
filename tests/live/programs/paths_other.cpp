typedef struct CUevent_st *cudaEvent_t;

static cudaEvent_t own;
// Not an event, but a namesake of one.
static int done = 3;

void use_other_file() { own = (cudaEvent_t)(0x13L + done); }
