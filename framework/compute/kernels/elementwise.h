// The kernel interfaces for SwiGLU, GELU and the rotary embedding. layers.h defines the operations.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"
#include "framework/compute/kernels/layers.h"

namespace keel {

// All tensors are contiguous, and they may be empty.
class SwiGluKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "swiglu";

  virtual at::Tensor Forward(const at::Tensor& gate_and_up) const;
  virtual at::Tensor Backward(const at::Tensor& grad, const at::Tensor& gate_and_up) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

class GeluKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "gelu";

  virtual at::Tensor Forward(const at::Tensor& x, bool uses_tanh) const;
  virtual at::Tensor Backward(const at::Tensor& grad, const at::Tensor& x, bool uses_tanh) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

class RotaryKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "rotary";

  // Rotates the first `rotated_heads` heads, and copies the others. `x` may be any view, and the
  // result is contiguous. A direction of -1 undoes a direction of 1.
  virtual at::Tensor Turn(const at::Tensor& x, int64_t rotated_heads, const Rotation& rotation,
                          int direction) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
