// The kernel interface for the two passes that the fused output head makes over its logits: one for
// the softmax statistics, and one for the gradient. softmax_math.h has the formulas.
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
    at::Tensor top;   // [tokens], int64: the argmax of each row.
  };

  // Returns the softmax statistics of each row.
  virtual Sums Sum(const at::Tensor& logits) const;

  // Overwrites the logits with their gradient. `row_grads` is [tokens, 6], and holds a RowGrads for
  // each token. `targets` is [tokens], and holds each token's target column. A target that is out
  // of range matches no column.
  virtual void Differentiate(const at::Tensor& logits, const at::Tensor& row_grads,
                             const at::Tensor& targets) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
