// The launch of the kernels in layer_math.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace keel {

// layers_launch.cu instantiates it for each kernel, element type and pack size.
template <typename RowKernel>
cudaError_t LaunchOnRows(const RowKernel& kernel, int64_t rows, cudaStream_t stream);

}  // namespace keel
