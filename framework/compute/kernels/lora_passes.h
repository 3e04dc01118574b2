// The part that LoRA adapters add to each pass of a linear layer.
#pragma once

#include <vector>

#include "framework/compute/kernels/linear.h"

namespace keel {

// The methods are those of LinearPasses, except that each adds to its result. They do nothing if no
// projection has an adapter.
//
// Tensor parallelism needs no more communication here. One factor is sharded as the weight is, and
// the other gets a partial gradient, which is summed like that of any replicated parameter.
class LoraPasses {
 public:
  // The projections' weights must be acquired.
  explicit LoraPasses(const std::vector<Projection>& projections);

  void AddOutputs(const at::Tensor& x, const at::Tensor& y);
  void AddInputGrad(const at::Tensor& y_grad, const at::Tensor& x_grad);
  void AddFactorGrads(const at::Tensor& y_grad, const at::Tensor& x);

 private:
  // The factor B of one projection's adapter.
  struct Up {
    Projection projection;
    double scale = 0;
    Range ranks;    // Its columns of `low_`.
    Range outputs;  // Its columns of the layer's output.
  };

  const at::Tensor& Low(const at::Tensor& x);
  const at::Tensor& LowGrad(const at::Tensor& y_grad);

  std::vector<Projection> downs_;  // The factors A, which one matmul covers if they are adjacent.
  std::vector<Up> ups_;
  at::Tensor low_;       // scale * x @ A^T. [tokens, all ranks]
  at::Tensor low_grad_;  // scale * y_grad @ B. [tokens, all ranks]
};

}  // namespace keel
