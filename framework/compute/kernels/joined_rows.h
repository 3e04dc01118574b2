// Matmuls that cover several projections at once, where their weights are adjacent in memory.
#pragma once

#include <vector>

#include "framework/compute/kernels/linear.h"

namespace keel {

// Returns the rows of `stored` for the outputs that the projection computes. `stored` is its
// weight, its bias or the gradient of either.
at::Tensor SelectedRows(const Projection& projection, const at::Tensor& stored);

// One view over the weights, biases or gradients of projections that are adjacent in memory.
struct JoinedRows {
  at::Tensor ColumnsOf(const at::Tensor& y) const {
    return y.narrow(1, outputs.begin, outputs.size());
  }

  at::Tensor rows;
  Range outputs;  // Indices into the concatenated outputs of all projections.
};

// Joins the values or the gradients of the projections' weights or biases. It leaves out absent
// biases, and the gradients of frozen parameters.
std::vector<JoinedRows> Join(const std::vector<Projection>& projections,
                             Parameter* Projection::* parameter, at::Tensor Parameter::* field);

// Multiplies `x` with each projection's weight, and writes the results side by side to `y`.
void MultiplyByWeights(const std::vector<Projection>& projections, const at::Tensor& x,
                       const at::Tensor& y);

// The backward pass of MultiplyByWeights for `x`. It writes to `x_grad`, or with `adds`, adds to
// it.
void MultiplyBackByWeights(const std::vector<Projection>& projections, const at::Tensor& y_grad,
                           const at::Tensor& x_grad, bool adds = false);

}  // namespace keel
