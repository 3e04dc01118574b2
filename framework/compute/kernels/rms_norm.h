// The kernel interface for RMSNorm's forward and backward passes.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"

namespace keel {

// `x` is [tokens, width] and contiguous, with at least one token, and `weight` is [width].
class NormKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "rms_norm";

  struct Normed {
    at::Tensor y;
    at::Tensor scale;  // [tokens, 1], 1 / sqrt(mean(x^2) + eps), in the WideType.
  };

  virtual Normed Forward(const at::Tensor& x, const at::Tensor& weight, double eps) const;

  // Returns the gradient of `x`, and adds the weight's gradient to `weight_grad`, which has the
  // WideType. `scale` is the one that Forward returned.
  virtual at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x, const at::Tensor& scale,
                              const at::Tensor& weight, const at::Tensor& weight_grad) const;

  // AddAndForward normalises x + addend, and BackwardAndAdd adds `residual_grad` to the result of
  // Backward. A kernel may fuse these residual adds with the norm. `addend` and `residual_grad` are
  // contiguous, and have the shape and type of `x`.
  struct Summed {
    at::Tensor sum;  // x + addend
    Normed normed;   // The norm of `sum`.
  };
  virtual Summed AddAndForward(const at::Tensor& x, const at::Tensor& addend,
                               const at::Tensor& weight, double eps) const;
  virtual at::Tensor BackwardAndAdd(const at::Tensor& grad, const at::Tensor& x,
                                    const at::Tensor& scale, const at::Tensor& weight,
                                    const at::Tensor& weight_grad,
                                    const at::Tensor& residual_grad) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
