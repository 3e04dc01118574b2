// Choosing the kernels at the start of a job.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/compute/kernels/kernel.h"

namespace keel {

// The name of every kind's reference.
inline constexpr std::string_view kPlainKernel = "plain";

// A kernel's name for some kinds, by theirs. The others take the best that passes its check.
using KernelOverrides = std::map<std::string, std::string>;

struct KernelChoice {
  std::map<std::string, std::string> names;  // By kind.
  std::vector<std::string> mismatches;       // A sentence for each kernel that failed its check.
  // A sentence for each kernel that does not suit the use, where that leaves a kind on its
  // reference.
  std::vector<std::string> fallbacks;
};

// For the use's type and for the wider one in which its sums are kept. A wish that cannot be
// granted is an error. Any thread may call it, and a kernel is checked once for each use.
absl::StatusOr<KernelChoice> ChooseKernels(const KernelUse& use,
                                           const KernelOverrides& overrides = {});

}  // namespace keel
