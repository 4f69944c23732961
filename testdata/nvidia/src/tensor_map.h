// Makes TMA descriptors with the driver's own encoder.
#pragma once
#include <cuda.h>
#include "answer.h"

struct Tiling {
  CUtensorMapDataType type;
  std::vector<cuuint64_t> dimensions, strides;  // The strides are in bytes, and start at the second dimension.
  std::vector<cuuint32_t> box, steps;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  CUtensorMapL2promotion promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
};

template <class F> F* driver_function(const char* name) {
  void* function;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
  return reinterpret_cast<F*>(function);
}

inline bool encode(CUtensorMap* map, void* base, Tiling tiling) {
  tiling.steps.resize(tiling.box.size(), 1);
  tiling.strides.push_back(0);
  return !driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled")(
      map, tiling.type, tiling.box.size(), base, tiling.dimensions.data(), tiling.strides.data(), tiling.box.data(),
      tiling.steps.data(), tiling.interleave, tiling.swizzle, tiling.promotion, tiling.fill);
}
