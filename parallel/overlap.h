// Helpers for overlapping communication with compute, which sp, cp and tp share.
#pragma once

#include <string>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/core/config/options.h"

namespace keel {

// Reads the option parallel.overlap. Overlapping splits the work into smaller pieces. That pays off
// on a GPU, where transfers run concurrently with kernels. It does not on a CPU, where the same
// cores also do the copying.
class Overlap {
 public:
  explicit Overlap(Options& options)
      : choice_(options.Choice("overlap", {"auto", "on", "off"},
                               "Whether sp and tp overlap communication with compute; "
                               "auto overlaps only on a GPU")) {}

  bool AppliesTo(const at::Tensor& x) const {
    return choice_ == "auto" ? !x.is_cpu() : choice_ == "on";
  }

 private:
  std::string choice_;
};

// The output tensor of an asynchronous collective. It is valid once Wait has returned.
struct PendingTensor {
  at::Tensor Wait() {
    work.Wait();
    return tensor;
  }

  at::Tensor tensor;
  Work work;
};

}  // namespace keel
