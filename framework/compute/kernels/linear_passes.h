// The three matmuls of Linear, for callers that put communication between them. Autograd tracks
// none of this.
//
// Projections whose weights lie end to end in memory take one matmul together, as do their biases.
#pragma once

#include <vector>

#include "framework/compute/kernels/linear.h"

namespace keel {

// The outputs of all projections together.
int64_t OutputWidth(const std::vector<Projection>& projections);

// Writes `y`. [tokens, inputs] -> [tokens, all outputs]
void LinearForward(const at::Tensor& x, const std::vector<Projection>& projections,
                   const at::Tensor& y);

// Writes `x_grad`, from the gradient of `y`.
void LinearInputGrad(const at::Tensor& y_grad, const std::vector<Projection>& projections,
                     const at::Tensor& x_grad);

// Adds to the gradients of the weights and the biases.
void AddLinearWeightGrads(const at::Tensor& y_grad, const at::Tensor& x,
                          const std::vector<Projection>& projections);

// Returns a function that gives the value of `x` again in the backward pass.
std::function<at::Tensor()> KeptOrRemade(const Activation& x);

}  // namespace keel
