// SwiGLU, the rotary embedding and RMSNorm through Keel's own CUDA kernels.

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "framework/compute/cuda/layers_launch.h"
#include "framework/compute/kernels/fused_layers.h"

namespace keel {
namespace {

struct CudaLauncher {
  template <typename T>
  static T* Data(const at::Tensor& x) {
    KEEL_CHECK(!x.defined() || x.is_cuda());
    return x.defined() ? x.data_ptr<T>() : nullptr;
  }

  template <typename RowKernel>
  static void Run(const RowKernel& kernel, int64_t rows) {
    C10_CUDA_CHECK(LaunchOnRows(kernel, rows, c10::cuda::getCurrentCUDAStream()));
  }
};
KEEL_REGISTER_KERNEL(NormKernel, "cuda", FusedRmsNorm<CudaLauncher>, c10::kCUDA, 2);
KEEL_REGISTER_KERNEL(RotaryKernel, "cuda", FusedRotary<CudaLauncher>, c10::kCUDA, 1);
KEEL_REGISTER_KERNEL(SwiGluKernel, "cuda", FusedSwiGlu<CudaLauncher>, c10::kCUDA, 1);

}  // namespace
}  // namespace keel
