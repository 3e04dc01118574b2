// The checks that every built-in loss passes, for use in the tests of your own loss. They make
// their own small float64 model, reference model and rows of varied length, with any columns that
// the loss needs. They run ranks as threads, and need no test framework.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace keel {

struct LossUnderTest {
  std::string name;
  std::vector<std::string> overrides;  // As on the command line: "loss.beta=0.5".
  std::string plugin;                  // The plugin's path, or empty if the loss is linked in.
};

// Runs `keel verify` over layouts that cover every parallel axis, ZeRO stage and kind of
// recomputation. Returns an error if any layout's results differ from a single rank's.
absl::Status CheckLossOnLayouts(const LossUnderTest& loss);

// Checks each parameter's gradient against a central finite difference of the loss, with the old
// policy and the reference held fixed. For a loss that declares stops_gradient(), the check is
// reversed: some gradient must differ from the finite difference.
absl::Status CheckLossGradient(const LossUnderTest& loss);

}  // namespace keel
