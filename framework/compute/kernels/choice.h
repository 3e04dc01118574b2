// Selects the kernels at the start of a job.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/compute/kernels/kernel.h"

namespace keel {

// Every kind of kernel has a reference implementation under this name.
inline constexpr std::string_view kPlainKernel = "plain";

// Maps the name of a kind to the name of the kernel that the user asked for. Any other kind gets
// its most preferred kernel that passes the self-test.
using KernelOverrides = std::map<std::string, std::string>;

struct KernelChoice {
  std::map<std::string, std::string> names;  // The chosen kernel's name for each kind.
  std::vector<std::string> mismatches;       // A message for each kernel that failed its self-test.
  // A message for each kernel that does not support the use, if its kind fell back to the reference
  // as a result.
  std::vector<std::string> fallbacks;
};

// Selects a kernel of each kind, both for `use.type` and for its WideType. It is an error if an
// override names a kernel that is unknown or does not support the use. A kernel that fails its
// self-test is skipped and reported in `mismatches`. This is thread-safe, and each kernel is tested
// only once for each use.
absl::StatusOr<KernelChoice> ChooseKernels(const KernelUse& use,
                                           const KernelOverrides& overrides = {});

}  // namespace keel
