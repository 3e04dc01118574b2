// The launches of the head's CUDA kernels. Nothing here needs libtorch, so nvcc never reads it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace keel {

struct DeviceLogits {
  enum class Type : uint8_t { kBfloat16, kFloat, kDouble };

  void* data;
  Type type;
  int64_t rows;
  int64_t columns;
};

// The other arguments are the data of SoftmaxKernel's tensors.
cudaError_t LaunchSum(DeviceLogits logits, void* sums, int64_t* top, cudaStream_t stream);
cudaError_t LaunchDifferentiate(DeviceLogits logits, const void* row_grads, const int64_t* targets,
                                cudaStream_t stream);

}  // namespace keel
