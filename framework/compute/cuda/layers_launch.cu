// Launches the kernels in layer_math.h. Each warp handles one row, and each thread is one lane.

#include <c10/util/BFloat16.h>

#include "framework/compute/cuda/layers_launch.h"
#include "framework/compute/simd/layer_math.h"

namespace keel {
namespace {

constexpr int kWarps = 4;  // The number of warps in a thread block.

// Every lane gets a bitwise identical sum, since at each level both partners add the same numbers.
template <typename Wide>
__device__ Wide SumOverWarp(Wide value) {
  for (int distance = kRowLanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(0xffffffff, value, distance);
  return value;
}

template <typename RowKernel>
__global__ void __launch_bounds__(kWarps* kRowLanes) OnRows(const RowKernel kernel, int64_t rows) {
  const int64_t row = int64_t{blockIdx.x} * kWarps + threadIdx.y;
  if (row >= rows) return;  // All threads of a warp return together.
  const Lane lane = {static_cast<int>(threadIdx.x), kRowLanes};
  if constexpr (kSumsOverRow<RowKernel>) {
    kernel.Finish(row, lane, SumOverWarp(kernel.PartialSum(row, lane)));
  } else {
    kernel.Run(row, lane);
  }
}

}  // namespace

template <typename RowKernel>
cudaError_t LaunchOnRows(const RowKernel& kernel, int64_t rows, cudaStream_t stream) {
  OnRows<<<(rows + kWarps - 1) / kWarps, dim3(kRowLanes, kWarps), 0, stream>>>(kernel, rows);
  return cudaGetLastError();
}

#define KEEL_FOR_TYPE(Kernel, Stored)                                                 \
  template cudaError_t LaunchOnRows(const Kernel<Stored, 1>&, int64_t, cudaStream_t); \
  template cudaError_t LaunchOnRows(const Kernel<Stored, kFullPack<Stored>>&, int64_t, cudaStream_t)

#define KEEL_FOR_ALL_TYPES(Kernel)      \
  KEEL_FOR_TYPE(Kernel, c10::BFloat16); \
  KEEL_FOR_TYPE(Kernel, float);         \
  KEEL_FOR_TYPE(Kernel, double)

KEEL_FOR_ALL_TYPES(SwiGluForward);
KEEL_FOR_ALL_TYPES(SwiGluBackward);
KEEL_FOR_ALL_TYPES(RotateHeads);
KEEL_FOR_ALL_TYPES(RmsNormForward);
KEEL_FOR_ALL_TYPES(RmsNormBackward);
KEEL_FOR_ALL_TYPES(RmsNormWeightSums);

}  // namespace keel
