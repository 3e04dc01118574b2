// Draws tokens by the Gumbel-max trick: the argmax of logit + noise has the softmax's distribution.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"
#include "framework/core/base/random.h"

namespace keel {

// How to draw from one row of logits.
struct Draw {
  // Token i's noise is -log(-log(u)), where u = (the top 52 of noise.Bits(i) + 1/2) / 2^52.
  RandomStream noise;
  double lowest_logit;  // A token whose logit is below this is never drawn.
};

class GumbelKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "gumbel";

  bool takes_only_wide_types() const final { return true; }

  // Returns each row's token as int64. `logits` is [draws, vocabulary], contiguous and not empty.
  // The noise is added in float64.
  virtual at::Tensor Argmax(const at::Tensor& logits, std::span<const Draw> draws) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
