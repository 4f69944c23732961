// Prints TMA descriptors beside the arguments that the driver made them from, as `descriptors.tsv` has them.
#include "tensor_map.h"

template <class T> void column(const std::vector<T>& values) {
  for (size_t i = 0; i < values.size(); i++) printf("%s%lu", i ? "," : "", (unsigned long)values[i]);
  printf("\t");
}

void row(const char* mode, const CUtensorMap& map, char* base, const Tiling& tiling) {
  printf("%s\t%lu\t%d\t%d\t", mode, (unsigned long)base, tiling.type, tiling.interleave);
  column(tiling.dimensions), column(tiling.strides), column(tiling.box), column(tiling.steps);
  for (size_t i = 0; i < sizeof map; i++) printf("%02x", reinterpret_cast<const unsigned char*>(&map)[i]);
  puts("");
}

int main() {
  char* memory;
  cudaMalloc(&memory, 1 << 20);
  puts("# mode\tbase\ttype\tinterleave\tdimensions\tstrides\tbox\tsteps\tdescriptor");
  unsigned long seed = 0;
  auto below = [&](unsigned long limit) { return scramble(seed++) % limit; };
  for (int made = 0, tries = 0; made < 130 && tries < 100000; tries++) {
    Tiling tiling{CUtensorMapDataType(made % 13)};
    for (int axis = 0; axis <= made % 5; axis++) {
      tiling.dimensions.push_back(1 + below(2ul << below(32)));
      if (axis) tiling.strides.push_back(32 + 32 * below(1ul << below(35)));
      tiling.box.push_back(axis ? 1 + below(1 << below(9)) : 16 << below(4));
      tiling.steps.push_back(below(3) ? 1 : 1 + below(8));
    }
    tiling.swizzle = CUtensorMapSwizzle(below(4));
    tiling.interleave = CUtensorMapInterleave(below(4) ? 0 : below(3));
    tiling.promotion = CUtensorMapL2promotion(below(4));
    tiling.fill = CUtensorMapFloatOOBfill(below(2));
    CUtensorMap map;
    char* base = memory + 32 * below(1000);
    if (encode(&map, base, tiling)) made++, row("tiled", map, base, tiling);
  }
  auto im2col = driver_function<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col");
  for (cuuint32_t rank = 3; rank <= 5; rank++) {
    Tiling tiling{CU_TENSOR_MAP_DATA_TYPE_FLOAT16, {64, 56, 28, 14, 7}, {128, 8192, 1 << 18, 1 << 22}, {}, {1, 1, 1, 1, 1}};
    tiling.dimensions.resize(rank), tiling.strides.resize(rank - 1), tiling.steps.resize(rank);
    const int corner[3] = {-1, -1, -1};
    CUtensorMap map;
    if (!im2col(&map, tiling.type, rank, memory, tiling.dimensions.data(), tiling.strides.data(), corner, corner, 32, 48,
                tiling.steps.data(), tiling.interleave, tiling.swizzle, tiling.promotion, tiling.fill))
      row("im2col", map, memory, tiling);
  }
}
