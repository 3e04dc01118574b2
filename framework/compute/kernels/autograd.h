// Hand-written backward passes, without autograd's headers.
#pragma once

#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// From the gradient of the output to those of the inputs. It runs once, with autograd off.
using BackwardFunction = std::function<std::vector<at::Tensor>(const at::Tensor& grad)>;

// Returns `output`, which was computed from detached `inputs`, as their differentiable function.
// `backward` runs even with no inputs or no elements, so it may communicate or add to a parameter's
// gradient. With autograd off this returns `output` as it is.
at::Tensor WithBackward(const at::Tensor& output, const std::vector<at::Tensor>& inputs,
                        BackwardFunction backward);

// The same for an operation with several outputs. `backward` gets a gradient for each.
using JointBackwardFunction =
    std::function<std::vector<at::Tensor>(const std::vector<at::Tensor>& grads)>;
std::vector<at::Tensor> WithJointBackward(const std::vector<at::Tensor>& outputs,
                                          const std::vector<at::Tensor>& inputs,
                                          JointBackwardFunction backward);

// The parameter's value, for use in any ATen expression. Its gradient is added to the parameter's.
at::Tensor Use(Parameter& parameter);

// The type in which sums of `type` are kept: float32 at the least.
inline at::ScalarType WideType(at::ScalarType type) { return c10::promoteTypes(type, at::kFloat); }

inline at::Tensor Widened(const at::Tensor& x) { return x.to(WideType(x.scalar_type())); }

}  // namespace keel
