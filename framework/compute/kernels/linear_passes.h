// The three matmuls of Linear, for callers that put communication between them. Autograd tracks
// none of this.
//
// Consecutive projections whose weights are adjacent in memory are computed by a single matmul.
// Adjacent biases are combined in the same way.
#pragma once

#include <vector>

#include "framework/compute/kernels/linear.h"

namespace keel {

// Returns the total number of output features of the projections.
int64_t OutputWidth(const std::vector<Projection>& projections);

// Writes the forward result to `y`. [tokens, inputs] -> [tokens, all outputs]
void LinearForward(const at::Tensor& x, const std::vector<Projection>& projections,
                   const at::Tensor& y);

// Writes the input's gradient to `x_grad`, given the output's gradient.
void LinearInputGrad(const at::Tensor& y_grad, const std::vector<Projection>& projections,
                     const at::Tensor& x_grad);

// Adds to the gradients of the weights and the biases.
void AddLinearWeightGrads(const at::Tensor& y_grad, const at::Tensor& x,
                          const std::vector<Projection>& projections);

// Returns a function that gives the value of `x` in the backward pass. It recomputes the value if
// `x.remake` is set, and otherwise returns the saved tensor.
std::function<at::Tensor()> KeptOrRemade(const Activation& x);

}  // namespace keel
