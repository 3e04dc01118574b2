// The two passes that the fused head makes over its logits. softmax_math.h defines their terms.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"

namespace keel {

// `logits` is [tokens, columns], contiguous and not empty.
class SoftmaxKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "softmax";

  struct Sums {
    static Sums Empty(const at::Tensor& logits);

    at::Tensor sums;  // [tokens, 4], of the WideType: RowSums' largest, total, spread and sum.
    at::Tensor top;   // [tokens], int64.
  };

  virtual Sums Sum(const at::Tensor& logits) const;

  // Overwrites the logits with their gradient. `slopes` is [tokens, 6], a RowGrads for each token.
  // `targets` is [tokens], and one that is no column matches none.
  virtual void Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                             const at::Tensor& targets) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
