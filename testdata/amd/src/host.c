// Stands in for the HIP runtime, so that a program with a fat binary links without ROCm.
void* __hipRegisterFatBinary(void) { return 0; }
void __hipUnregisterFatBinary(void) {}
void __hipRegisterFunction(void) {}
int __hipPopCallConfiguration(void) { return 0; }
int hipLaunchKernel(void) { return 0; }

int main(void) { return 0; }
