// What a program can tell the stand-in for libcuda.so.1, besides the driver's own calls.
#pragma once
#include <cuda.h>

// The next allocation gets this address. No allocation has memory behind it.
void stand_in_place(CUdeviceptr address);
// Each parameter has 8 bytes. cuModuleUnload frees all handles, for reuse in the same order.
CUfunction stand_in_function(const char* name, int parameters);
CUkernel stand_in_kernel(const char* name, int parameters);
// The next synchronisation writes this GPU dump and aborts.
void stand_in_fault(const char* dump);
// The next synchronisation never returns.
void stand_in_hang(void);
// A checksum of the arguments so far, which shows whether they arrived unchanged.
unsigned long stand_in_checksum(void);
