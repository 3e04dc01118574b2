// What the exchanges that hide their communication behind compute share.
#pragma once

#include <string>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/core/config/options.h"

namespace keel {

// The option parallel.overlap. Overlapping cuts the work into smaller pieces. That pays on a GPU,
// where transfers run beside the kernels, and not on a CPU, whose cores do the copying too.
class Overlap {
 public:
  explicit Overlap(Options& options)
      : choice_(options.Choice("overlap", {"auto", "on", "off"},
                               "Whether sp and tp split their work, to communicate during compute; "
                               "auto does so on a GPU")) {}

  bool AppliesTo(const at::Tensor& x) const {
    return choice_ == "auto" ? !x.is_cpu() : choice_ == "on";
  }

 private:
  std::string choice_;
};

// The result of a collective that is in flight.
struct PendingTensor {
  at::Tensor Wait() {
    work.Wait();
    return tensor;
  }

  at::Tensor tensor;
  Work work;
};

}  // namespace keel
