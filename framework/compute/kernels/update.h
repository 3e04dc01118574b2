// The passes over all gradients that end a step.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"
#include "framework/compute/kernels/update_guard.h"

namespace keel {

// The tensors here are flat, not empty, and float32 or wider. There is at least one.

class SquaresKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "squares";

  // The sum of all squares, as a float64 scalar on the device.
  virtual at::Tensor Sum(const std::vector<at::Tensor>& flats) const;

  bool takes_only_wide_types() const final { return true; }
  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

class AdamKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "adamw";

  // Slices that have the same weight decay.
  struct Slices {
    std::vector<at::Tensor> values;
    std::vector<at::Tensor> grads;  // They may be overwritten.
    std::vector<at::Tensor> means;
    std::vector<at::Tensor> squares;
  };

  struct Step {
    double rate = 0;
    double beta1 = 0;
    double beta2 = 0;
    double eps = 0;
    double weight_decay = 0;
    at::Tensor count;  // A float32 scalar on the device, which includes this step.
    UpdateGuard guard;
  };

  virtual void Update(const Slices& slices, const Step& step) const;

  bool takes_only_wide_types() const final { return true; }
  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
