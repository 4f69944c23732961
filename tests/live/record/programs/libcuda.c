// Stands in for the CUDA driver. It takes no locks, so signal handlers and forked children can call it.
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stand_in.h"

#define COUNT(array) (sizeof array / sizeof *array)
#define EACH(it, array) for (typeof(&*array) it = array; it < array + COUNT(array); it++)
#define INVALID CUDA_ERROR_INVALID_VALUE
#define CONTEXT ((CUcontext)0xc0)

static _Atomic unsigned long checksum;
#define NOTE(...)                             \
  unsigned long noted[] = {__VA_ARGS__};      \
  EACH(it, noted) checksum += *it * (2 * (it - noted) + 1)
unsigned long stand_in_checksum(void) { return checksum; }

// Defines NAME and NAME_ptsz, which differ in what the null stream is.
#define STREAMED(name, parameters, ...)                                                \
  CUresult name parameters { CUstream null = CU_STREAM_LEGACY; return __VA_ARGS__; }   \
  CUresult name##_ptsz parameters { CUstream null = CU_STREAM_PER_THREAD; return __VA_ARGS__; }
#define STREAM(stream) ((unsigned long)((stream) ?: null))

CUresult cuInit(unsigned flags) { return 0; }
CUresult cuCtxGetCurrent(CUcontext* context) { return *context = CONTEXT, 0; }
CUresult cuCtxGetDevice(CUdevice* device) { return *device = 0; }

// Graphs. As with malloc, a freed handle is the next to be given out.

static _Atomic char graphs[64];
static void* new_graph(void) {
  EACH(it, graphs) if (!__atomic_exchange_n(it, 1, __ATOMIC_SEQ_CST)) return (void*)it;
  abort();
}
static CUresult destroy(void* graph) { return __atomic_exchange_n((char*)graph, 0, __ATOMIC_SEQ_CST) ? 0 : INVALID; }
CUresult cuGraphCreate(CUgraph* graph, unsigned flags) { return *graph = new_graph(), 0; }
CUresult cuGraphClone(CUgraph* clone, CUgraph graph) { return *clone = new_graph(), 0; }
CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph, unsigned long long flags) {
  return *exec = new_graph(), 0;
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec exec) { return destroy(exec); }
static CUresult replay(CUgraphExec exec, unsigned long stream) {
  NOTE(stream);
  return *(char*)exec ? 0 : INVALID;
}
STREAMED(cuGraphLaunch, (CUgraphExec exec, CUstream stream), replay(exec, STREAM(stream)))

// Streams. A handle is an index.

static struct { CUgraph graph; cuuint64_t id; } captures[256];
CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  static _Atomic unsigned long next = 0x10;
  return *stream = (CUstream)next++, 0;
}
static CUresult begin_capture(unsigned long stream) {
  static _Atomic cuuint64_t last;
  if (stream == (unsigned long)CU_STREAM_LEGACY) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return captures[stream].graph = new_graph(), captures[stream].id = ++last, 0;
}
static CUresult end_capture(unsigned long stream, CUgraph* graph) {
  return *graph = captures[stream].graph, captures[stream].graph = 0, *graph ? 0 : CUDA_ERROR_ILLEGAL_STATE;
}
static CUresult capture_info(unsigned long stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph) {
  *status = captures[stream].graph ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  if (*status && id) *id = captures[stream].id;
  if (*status && graph) *graph = captures[stream].graph;
  return 0;
}
STREAMED(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), begin_capture(STREAM(stream)))
STREAMED(cuStreamEndCapture, (CUstream stream, CUgraph* graph), end_capture(STREAM(stream), graph))
STREAMED(cuStreamGetCaptureInfo_v2,
         (CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph, void* nodes, size_t* count),
         capture_info(STREAM(stream), status, id, graph))

// Memory. A reset leaves pools and mappings alone, as the real one does.

typedef enum { DEVICE, MANAGED, HOST, POOLED, MAPPED } Kind;
static struct { _Atomic CUdeviceptr start; size_t size; Kind kind; } allocations[256];
static _Atomic CUdeviceptr placed, unplaced = 0x7e0000000000;
void stand_in_place(CUdeviceptr address) { placed = address; }

static CUresult enter(CUdeviceptr start, size_t size, Kind kind) {
  NOTE(start, size, kind);
  EACH(it, allocations) {
    CUdeviceptr none = 0;
    if (__atomic_compare_exchange_n(&it->start, &none, start, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      return it->size = size, it->kind = kind, 0;
  }
  return CUDA_ERROR_OUT_OF_MEMORY;
}
// The address is written even on failure, to tempt a recorder that ignores the status.
static CUresult allocate(void* start, size_t size, Kind kind) {
  CUdeviceptr address = __atomic_exchange_n(&placed, 0, __ATOMIC_SEQ_CST) ?: (unplaced += 1ul << 26);
  memcpy(start, &address, sizeof address);
  return size >> 36 ? CUDA_ERROR_OUT_OF_MEMORY : enter(address, size, kind);
}
static CUresult release(CUdeviceptr start, int is_host) {
  NOTE(start, is_host);
  EACH(it, allocations) if (it->start == start && (it->kind == HOST) == is_host) return it->size = 0, it->start = 0;
  return INVALID;
}
CUresult cuMemAlloc_v2(CUdeviceptr* start, size_t size) { return allocate(start, size, DEVICE); }
CUresult cuMemAllocPitch_v2(CUdeviceptr* start, size_t* pitch, size_t width, size_t height, unsigned element) {
  return *pitch = (width + 511) & -512, allocate(start, *pitch * height, DEVICE);
}
CUresult cuMemAllocManaged(CUdeviceptr* start, size_t size, unsigned flags) { return allocate(start, size, MANAGED); }
CUresult cuMemAllocHost_v2(void** start, size_t size) { return allocate(start, size, HOST); }
CUresult cuMemHostAlloc(void** start, size_t size, unsigned flags) { return allocate(start, size, HOST); }
CUresult cuMemHostRegister_v2(void* start, size_t size, unsigned flags) { return enter((size_t)start, size, HOST); }
CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return enter(start, size, MAPPED);
}
CUresult cuMemFree_v2(CUdeviceptr start) { return release(start, 0); }
CUresult cuMemFreeHost(void* start) { return release((size_t)start, 1); }
CUresult cuMemHostUnregister(void* start) { return release((size_t)start, 1); }
CUresult cuMemUnmap(CUdeviceptr start, size_t size) { return release(start, 0); }
STREAMED(cuMemAllocAsync, (CUdeviceptr* start, size_t size, CUstream stream), (void)null, allocate(start, size, POOLED))
STREAMED(cuMemAllocFromPoolAsync, (CUdeviceptr* start, size_t size, CUmemoryPool pool, CUstream stream), (void)null,
         allocate(start, size, POOLED))
STREAMED(cuMemFreeAsync, (CUdeviceptr start, CUstream stream), (void)null, release(start, 0))
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  EACH(it, allocations) if (it->kind < POOLED) it->size = 0, it->start = 0;
  return 0;
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  EACH(it, allocations) if (address - it->start < it->size) switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return *(CUcontext*)value = CONTEXT, 0;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return *(unsigned*)value = it->kind == HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, 0;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return *(CUdeviceptr*)value = address, 0;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return *(unsigned*)value = it->kind == MANAGED, 0;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return *(int*)value = 0;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return *(CUdeviceptr*)value = it->start, 0;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return *(size_t*)value = it->size, 0;
    default: return CUDA_ERROR_NOT_SUPPORTED;
  }
  return INVALID;
}

// Kernels.

typedef struct { char name[64]; int parameters, is_kernel; } Function;
static Function functions[64];
static _Atomic int loaded;
static void* load(const char* name, int parameters, int is_kernel) {
  Function* it = &functions[loaded++];
  return strcpy(it->name, name), it->parameters = parameters, it->is_kernel = is_kernel, it;
}
CUfunction stand_in_function(const char* name, int parameters) { return load(name, parameters, 0); }
CUkernel stand_in_kernel(const char* name, int parameters) { return load(name, parameters, 1); }
CUresult cuModuleUnload(CUmodule module) { return memset(functions, 0, sizeof functions), loaded = 0; }

static CUresult name_of(const Function* it, int is_kernel, const char** name) {
  return it && it->is_kernel == is_kernel ? (*name = it->name, 0) : CUDA_ERROR_INVALID_HANDLE;
}
static CUresult parameter_of(const Function* it, int is_kernel, size_t index, size_t* offset, size_t* size) {
  if (!it || it->is_kernel != is_kernel) return CUDA_ERROR_INVALID_HANDLE;
  if (index >= it->parameters) return INVALID;
  if (size) *size = 8;
  return *offset = 8 * index, 0;
}
CUresult cuFuncGetName(const char** name, CUfunction it) { return name_of((void*)it, 0, name); }
CUresult cuKernelGetName(const char** name, CUkernel it) { return name_of((void*)it, 1, name); }
CUresult cuFuncGetParamInfo(CUfunction it, size_t index, size_t* offset, size_t* size) {
  return parameter_of((void*)it, 0, index, offset, size);
}
CUresult cuKernelGetParamInfo(CUkernel it, size_t index, size_t* offset, size_t* size) {
  return parameter_of((void*)it, 1, index, offset, size);
}

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared
static CUresult launch(CUfunction function, SHAPE, unsigned long stream, void** parameters, void** extra) {
  unsigned long* buffer = 0;
  if (!function) return CUDA_ERROR_INVALID_HANDLE;
  if (!gx || !gy || !gz || shared > 1 << 16) return INVALID;
  NOTE(gx, gy, gz, bx, by, bz, shared, stream);
  for (; extra && *extra; extra += 2) if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
  for (int i = 0; i < ((Function*)function)->parameters; i++)
    checksum += (i + 1) * (buffer ? buffer[i] : *(unsigned long*)parameters[i]);
  return 0;
}
STREAMED(cuLaunchKernel, (CUfunction function, SHAPE, CUstream stream, void** parameters, void** extra),
         launch(function, gx, gy, gz, bx, by, bz, shared, STREAM(stream), parameters, extra))
STREAMED(cuLaunchCooperativeKernel, (CUfunction function, SHAPE, CUstream stream, void** parameters),
         launch(function, gx, gy, gz, bx, by, bz, shared, STREAM(stream), parameters, 0))
#define SHAPE_OF(it) \
  it->gridDimX, it->gridDimY, it->gridDimZ, it->blockDimX, it->blockDimY, it->blockDimZ, it->sharedMemBytes
STREAMED(cuLaunchKernelEx, (const CUlaunchConfig* config, CUfunction function, void** parameters, void** extra),
         launch(function, SHAPE_OF(config), STREAM(config->hStream), parameters, extra))

#undef cuGraphAddKernelNode
#define NODE CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count
CUresult cuGraphAddKernelNode(NODE, const CUDA_KERNEL_NODE_PARAMS_v1* it) {
  return *node = (CUgraphNode)graph, launch(it->func, SHAPE_OF(it), 0, it->kernelParams, it->extra);
}
CUresult cuGraphAddKernelNode_v2(NODE, const CUDA_KERNEL_NODE_PARAMS_v2* it) {
  CUfunction function = it->func ?: (CUfunction)it->kern;
  return *node = (CUgraphNode)graph, launch(function, SHAPE_OF(it), 0, it->kernelParams, it->extra);
}

// Faults.

static char dump[256];
static volatile int is_stuck;
void stand_in_fault(const char* path) { strcpy(dump, path); }
void stand_in_hang(void) { is_stuck = 1; }

// A real dump names the thread that aborts, and pairs with a core by it.
static void claim(char* bytes) {
  enum { CONTEXT_TABLE = SHT_LOUSER + 10, CONTEXT_THREAD = 36, GRID_TABLE = SHT_LOUSER + 12, GRID_THREAD = 100 };
  Elf64_Ehdr* header = (void*)bytes;
  Elf64_Shdr section;
  for (int i = 0; i < header->e_shnum; i++) {
    memcpy(&section, bytes + header->e_shoff + i * sizeof section, sizeof section);
    char* entry = bytes + section.sh_offset;
    if (section.sh_type == CONTEXT_TABLE) memcpy(entry + CONTEXT_THREAD, &(int){gettid()}, 4);
    if (section.sh_type == GRID_TABLE) memcpy(entry + GRID_THREAD, &(int){gettid()}, 4);
  }
}
static void* write_dump(void* unused) {
  char path[4096] = "", *end = path, *bytes = malloc(1 << 22);
  for (const char* at = getenv("CUDA_COREDUMP_FILE") ?: "gpu.%p.nvcudmp"; *at; at++) {
    if (!strncmp(at, "%p", 2)) end += sprintf(end, "%d", getpid()), at++;
    else if (!strncmp(at, "%h", 2)) gethostname(end, 256), end += strlen(end), at++;
    else *end++ = *at;
  }
  long size = read(open(dump, O_RDONLY), bytes, 1 << 22);
  if (size <= 0) perror(dump), _exit(3);
  claim(bytes);
  int file = creat(path, 0600);
  if (write(file, bytes, size) != size || close(file)) perror(path), _exit(3);
  abort();
}
static CUresult synchronize(void) {
  pthread_t thread;
  if (*dump) is_stuck = 1, pthread_create(&thread, 0, write_dump, 0);
  while (is_stuck) pause();
  return 0;
}
CUresult cuCtxSynchronize(void) { return synchronize(); }
STREAMED(cuStreamSynchronize, (CUstream stream),
         captures[STREAM(stream)].graph ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : synchronize())

// Look-up by base name. The newest version of a name comes first.

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags) {
#define PLAIN(name, suffix, since) {#name, since, name##suffix, name##suffix}
#define BOTH(name, suffix, since) {#name, since, name##suffix, name##suffix##_ptsz}
  static const struct { const char* name; int since; void *legacy, *per_thread; } entries[] = {
      PLAIN(cuInit, , 2000), PLAIN(cuCtxGetCurrent, , 4000), PLAIN(cuCtxGetDevice, , 2000),
      PLAIN(cuCtxSynchronize, , 2000), PLAIN(cuDevicePrimaryCtxReset, _v2, 11000), PLAIN(cuModuleUnload, , 2000),
      PLAIN(cuGetProcAddress, _v2, 12000), PLAIN(cuGetProcAddress, , 11030),
      PLAIN(cuMemAlloc, _v2, 3020), PLAIN(cuMemAllocPitch, _v2, 3020), PLAIN(cuMemAllocManaged, , 6000),
      PLAIN(cuMemAllocHost, _v2, 3020), PLAIN(cuMemHostAlloc, , 2020), PLAIN(cuMemHostRegister, _v2, 6050),
      PLAIN(cuMemHostUnregister, , 4000), PLAIN(cuMemMap, , 10020), PLAIN(cuMemUnmap, , 10020),
      PLAIN(cuMemFree, _v2, 3020), PLAIN(cuMemFreeHost, , 2000), PLAIN(cuPointerGetAttribute, , 4000),
      BOTH(cuMemAllocAsync, , 11020), BOTH(cuMemAllocFromPoolAsync, , 11020), BOTH(cuMemFreeAsync, , 11020),
      BOTH(cuLaunchKernel, , 4000), BOTH(cuLaunchKernelEx, , 11060), BOTH(cuLaunchCooperativeKernel, , 9000),
      PLAIN(cuFuncGetName, , 12030), PLAIN(cuFuncGetParamInfo, , 12040),
      PLAIN(cuKernelGetName, , 12030), PLAIN(cuKernelGetParamInfo, , 12040),
      PLAIN(cuStreamCreate, , 2000), BOTH(cuStreamSynchronize, , 2000), BOTH(cuStreamBeginCapture, _v2, 10010),
      BOTH(cuStreamEndCapture, , 10000), BOTH(cuStreamGetCaptureInfo, _v2, 11030),
      PLAIN(cuGraphCreate, , 10000), PLAIN(cuGraphAddKernelNode, _v2, 12000), PLAIN(cuGraphAddKernelNode, , 10000),
      PLAIN(cuGraphInstantiateWithFlags, , 11040), PLAIN(cuGraphClone, , 10000), PLAIN(cuGraphDestroy, , 10000),
      PLAIN(cuGraphExecDestroy, , 10000), BOTH(cuGraphLaunch, , 10000),
  };
  EACH(it, entries) if (!strcmp(it->name, name) && version >= it->since)
    return *found = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? it->per_thread : it->legacy, 0;
  return *found = 0, CUDA_ERROR_NOT_FOUND;
}
CUresult cuGetProcAddress_v2(const char* name, void** found, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* result) {
  cuGetProcAddress(name, found, version, flags);
  if (result) *result = *found ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return 0;
}
