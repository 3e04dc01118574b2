// Launches the output head's CUDA kernels. This header does not include libtorch, so that nvcc does
// not have to parse libtorch's headers for them.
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

// These implement SoftmaxKernel::Sum and SoftmaxKernel::Differentiate. The pointers are the device
// memory of those functions' tensors.
cudaError_t LaunchSum(DeviceLogits logits, void* sums, int64_t* top, cudaStream_t stream);
cudaError_t LaunchDifferentiate(DeviceLogits logits, const void* row_grads, const int64_t* targets,
                                cudaStream_t stream);

}  // namespace keel
