// Launches that reach the GPU through a graph.
#include "job.h"

static CUgraph graph;
static CUgraphExec exec;

static void begin(void) { CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL); }
static void end(CUgraphExec* into) {
  CU(cuStreamEndCapture, stream, &graph);
  CU(cuGraphInstantiateWithFlags, into, graph, 0);
}
MODE capture(CUgraphExec* into) {
  begin();
  LAUNCH(stream, X);  // in capture
  end(into);
}
// The same launch from another line.
MODE capture_twin(CUgraphExec* into) {
  begin();
  LAUNCH(stream, X);  // in capture_twin
  end(into);
}
MODE replay(void) {
  CU(cuGraphLaunch, exec, stream);  // in replay
}

MODE captured(void) { capture(&exec), replay(); }
MODE never_replayed(void) { capture(&exec); }
MODE synced_before_replay(void) { capture(&exec), CU(cuCtxSynchronize), replay(); }
static void capture_both(CUgraphExec* first, CUgraphExec* second) {
  capture(first);
  CUgraph destroyed = graph;
  CU(cuGraphDestroy, graph);
  capture_twin(second);
  CHECK(graph == destroyed);
}
MODE first_of_handle(void) { capture_both(&exec, &(CUgraphExec){0}), replay(); }
MODE second_of_handle(void) { capture_both(&(CUgraphExec){0}, &exec), replay(); }
MODE exec_reused(void) {
  capture(&exec);
  CUgraphExec destroyed = exec;
  CU(cuGraphDestroy, graph);
  CU(cuGraphExecDestroy, exec);
  capture_twin(&exec);
  CHECK(exec == destroyed);
  replay();
}
MODE cloned(void) {
  CUgraph clone;
  capture(&exec);
  CU(cuGraphClone, &clone, graph);
  CU(cuGraphDestroy, graph);
  CU(cuGraphInstantiateWithFlags, &exec, clone, 0);
  replay();
}

MODE node(void) {
  CUDA_KERNEL_NODE_PARAMS kernel = {add, SHAPE, WITH(X)};
  CU(cuGraphCreate, &graph, 0);
  CU(cuGraphAddKernelNode, &(CUgraphNode){0}, graph, 0, 0, &kernel);  // in node
  CU(cuGraphInstantiateWithFlags, &exec, graph, 0);
  replay();
}
MODE kernel_node(void) {
  CUDA_KERNEL_NODE_PARAMS kernel = {0, SHAPE, WITH(X), .kern = TELL(stand_in_kernel)(ADD, 2)};
  CU(cuGraphCreate, &graph, 0);
  CU(cuGraphAddKernelNode, &(CUgraphNode){0}, graph, 0, 0, &kernel);  // in kernel_node
  CU(cuGraphInstantiateWithFlags, &exec, graph, 0);
  replay();
}
MODE old_node(void) {
  CUDA_KERNEL_NODE_PARAMS_v1 kernel = {add, SHAPE, WITH(X)};
  CUresult (*add_node)(CUgraphNode*, CUgraph, void*, size_t, void*) = exported("cuGraphAddKernelNode");
  CU(cuGraphCreate, &graph, 0);
  CHECK(!add_node(&(CUgraphNode){0}, graph, 0, 0, &kernel));  // in old_node
  CU(cuGraphInstantiateWithFlags, &exec, graph, 0);
  replay();
}

// Each replay allocates the memory again, so it is live while the kernel runs.
MODE own_memory(void) {
  CUdeviceptr x;
  begin();
  CU(cuMemAllocAsync, &x, SIZE, stream);
  LAUNCH(stream, x);  // in own_memory
  CU(cuMemFreeAsync, x, stream);
  end(&exec);
  replay();
}

int main(int count, char** words) {
  run_mode(words[1]);
  return finish(count, words);
}
