// The kernel interfaces for the end of a step: the gradient norm and the AdamW update.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"
#include "framework/compute/kernels/update_guard.h"

namespace keel {

// Every list of tensors here has at least one entry. Each tensor is flat, not empty, and float32 or
// wider.

class SquaresKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "squares";

  // Returns the sum of the squares of all elements, as a float64 scalar on the device.
  virtual at::Tensor Sum(const std::vector<at::Tensor>& flats) const;

  bool takes_only_wide_types() const final { return true; }
  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

class AdamKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "adamw";

  // Slices of parameters that have the same weight decay. The four lists run in parallel.
  struct Slices {
    std::vector<at::Tensor> values;
    std::vector<at::Tensor> grads;    // A kernel may overwrite these.
    std::vector<at::Tensor> means;    // Adam's first moments.
    std::vector<at::Tensor> squares;  // Adam's second moments.
  };

  struct Step {
    double rate = 0;  // The learning rate.
    double beta1 = 0;
    double beta2 = 0;
    double eps = 0;
    double weight_decay = 0;
    at::Tensor count;  // The step count, including this step, as a float32 scalar on the device.
    UpdateGuard guard;
  };

  virtual void Update(const Slices& slices, const Step& step) const;

  bool takes_only_wide_types() const final { return true; }
  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
