// The output head's softmax through Keel's own CUDA kernels.

#include "framework/compute/kernels/softmax.h"

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "framework/compute/cuda/softmax_launch.h"

namespace keel {
namespace {

DeviceLogits Describe(const at::Tensor& logits) {
  using enum DeviceLogits::Type;
  const DeviceLogits::Type wide = logits.scalar_type() == at::kDouble ? kDouble : kFloat;
  return {logits.data_ptr(), logits.scalar_type() == at::kBFloat16 ? kBfloat16 : wide,
          logits.size(0), logits.size(1)};
}

class CudaSoftmax : public SoftmaxKernel {
 public:
  Sums Sum(const at::Tensor& logits) const override {
    Sums out = Sums::Empty(logits);
    C10_CUDA_CHECK(LaunchSum(Describe(logits), out.sums.data_ptr(), out.top.data_ptr<int64_t>(),
                             c10::cuda::getCurrentCUDAStream()));
    return out;
  }

  void Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                     const at::Tensor& targets) const override {
    C10_CUDA_CHECK(LaunchDifferentiate(Describe(logits), row_grads.const_data_ptr(),
                                       targets.const_data_ptr<int64_t>(),
                                       c10::cuda::getCurrentCUDAStream()));
  }
};
KEEL_REGISTER_KERNEL(SoftmaxKernel, "cuda", CudaSoftmax, c10::kCUDA, 1);

}  // namespace
}  // namespace keel
