#include "trial.h"

#include <unistd.h>

#include <fstream>

namespace {

constexpr size_t attempts = 5;
constexpr useconds_t time_to_get_stuck = 300'000;

}  // namespace

void Trial::write_answer() {
  memory.upload_mirrors();
  answer.write(answer_path, memory.arrays());
}

void Trial::await_fault() {
  check(cudaGetLastError());
  cudaError_t status = cudaDeviceSynchronize();
  give_up(status == cudaSuccess ? "the kernel did not fault" : cudaGetErrorString(status));
}

void Trial::dump_hang() {
  check(cudaGetLastError());
  usleep(time_to_get_stuck);
  if (cudaStreamQuery(nullptr) != cudaErrorNotReady) give_up("the kernel did not hang");
  const char* pipe = getenv("CUDA_COREDUMP_PIPE");
  if (!pipe) give_up("CUDA_COREDUMP_PIPE is not set");
  std::ofstream(pipe) << "dump\n";
  check(cudaDeviceSynchronize());
  give_up("the kernel did not hang");
}

int run_named_case(int argc, char** argv, const std::map<std::string, Case>& cases) {
  if (argc != 4 || !cases.count(argv[1])) give_up("usage: PROGRAM CASE ANSWER.json FIRST_ATTEMPT");
  alignas(256) char stack[Memory::stack_bytes];
  for (size_t attempt = atoi(argv[3]); attempt < attempts; attempt++) {
    size_t padding = attempt < 2 ? 0 : (attempt - 1) * (34 << 20);
    Trial trial{Memory(stack, padding), {}, attempt, argv[2]};
    cases.at(argv[1])(trial);
  }
  give_up("every bad address was mapped");
}

CUtensorMap tensor_map(void* base, CUtensorMapDataType type, size_t element_bytes, std::vector<cuuint64_t> sizes,
                       std::vector<cuuint32_t> box, CUtensorMapSwizzle swizzle) {
  auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(driver_function("cuTensorMapEncodeTiled"));
  std::vector<cuuint64_t> strides;
  cuuint64_t stride = element_bytes;
  for (cuuint64_t size : sizes) strides.push_back(stride *= size);
  std::vector<cuuint32_t> steps(sizes.size(), 1);
  CUtensorMap map;
  if (encode(&map, type, sizes.size(), base, sizes.data(), strides.data(), box.data(), steps.data(),
             CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
    give_up("the driver refused the tensor map");
  return map;
}
