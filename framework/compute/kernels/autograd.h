// Custom backward passes, which can be written without including autograd's headers.
#pragma once

#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"

namespace keel {

// Maps the gradient of the output to the gradients of the inputs. It runs at most once, with
// autograd off.
using BackwardFunction = std::function<std::vector<at::Tensor>(const at::Tensor& grad)>;

// Attaches `backward` to `output`, as a torch.autograd.Function would, and returns the result. The
// caller must have computed `output` from detached `inputs`. `backward` runs even if there are no
// inputs or the tensors are empty, so it may run collectives or add to a parameter's gradient. With
// autograd off, this returns `output` unchanged.
at::Tensor WithBackward(const at::Tensor& output, const std::vector<at::Tensor>& inputs,
                        BackwardFunction backward);

// WithJointBackward is WithBackward for an operation with several outputs. Its `backward` receives
// one gradient for each output.
using JointBackwardFunction =
    std::function<std::vector<at::Tensor>(const std::vector<at::Tensor>& grads)>;
std::vector<at::Tensor> WithJointBackward(const std::vector<at::Tensor>& outputs,
                                          const std::vector<at::Tensor>& inputs,
                                          JointBackwardFunction backward);

// Returns the parameter's value as a differentiable tensor, for use in any ATen expression. The
// backward pass adds that tensor's gradient to `parameter.grad`. If the parameter has a LoRA
// adapter, the result includes it.
at::Tensor Use(Parameter& parameter);

// Returns the accumulation type for `type`: float64 for float64, and float32 for narrower floats.
inline at::ScalarType WideType(at::ScalarType type) { return c10::promoteTypes(type, at::kFloat); }

inline at::Tensor Widened(const at::Tensor& x) { return x.to(WideType(x.scalar_type())); }

}  // namespace keel
