// Launches the kernels in layer_math.h on a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace keel {

// Runs `kernel` on each of `rows` rows. layers_launch.cu instantiates this for each kernel, element
// type and pack size.
template <typename RowKernel>
cudaError_t LaunchOnRows(const RowKernel& kernel, int64_t rows, cudaStream_t stream);

}  // namespace keel
