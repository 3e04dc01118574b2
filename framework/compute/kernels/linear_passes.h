// The three matmuls of Linear, for callers that put communication between them. Autograd tracks
// none of this.
//
// Consecutive projections whose weights are adjacent in memory are computed by a single matmul.
// Adjacent biases are combined in the same way.
#pragma once

#include <utility>
#include <vector>

#include "framework/compute/kernels/linear.h"
#include "framework/compute/kernels/lora_passes.h"

namespace keel {

// Returns the total number of output features of the projections.
int64_t OutputWidth(const std::vector<Projection>& projections);

// The passes over one set of tokens. An adapter's small intermediate results are kept from one pass
// to the next, so use a new object for other tokens. Any pass may be the first that is called.
class LinearPasses {
 public:
  explicit LinearPasses(std::vector<Projection> projections)
      : projections_(std::move(projections)), lora_(projections_) {}

  // Writes the forward result to `y`. [tokens, inputs] -> [tokens, all outputs]
  void Forward(const at::Tensor& x, const at::Tensor& y);
  // Writes the input's gradient to `x_grad`, given the output's gradient.
  void InputGrad(const at::Tensor& y_grad, const at::Tensor& x_grad);
  // Adds to the gradients of the weights, biases and adapters that are trained.
  void AddWeightGrads(const at::Tensor& y_grad, const at::Tensor& x);

 private:
  std::vector<Projection> projections_;
  LoraPasses lora_;
};

// Returns a function that gives the value of `x` in the backward pass. It recomputes the value if
// `x.remake` is set, and otherwise returns the saved tensor.
std::function<at::Tensor()> KeptOrRemade(const Activation& x);

}  // namespace keel
