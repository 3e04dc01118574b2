// The kernel interface for adding up the outputs of each token's experts.
#pragma once

#include "framework/compute/kernels/kernel.h"

namespace keel {

// `rows` is [tokens x choices, width], and `places` is [tokens, choices] and names each row once.
// `weights` has the shape of `places`, and the WideType of `rows`. All tensors are contiguous.
class CombineKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "combine_experts";

  // Returns the sum over j of weights[t, j] * rows[places[t, j]]. [tokens, width]
  virtual at::Tensor Forward(const at::Tensor& rows, const at::Tensor& places,
                             const at::Tensor& weights) const;

  // Returns the gradients of `rows` and of `weights`.
  virtual std::vector<at::Tensor> Backward(const at::Tensor& grad, const at::Tensor& rows,
                                           const at::Tensor& places,
                                           const at::Tensor& weights) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
