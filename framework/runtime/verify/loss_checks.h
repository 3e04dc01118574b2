// The checks that every built-in loss passes, for the tests of yours. They make their own small
// float64 model, reference and ragged rows, with any columns that the loss needs, and run ranks as
// threads. They need no test framework.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace keel {

struct LossUnderTest {
  std::string name;
  std::vector<std::string> overrides;  // As on the command line: "loss.beta=0.5".
  std::string plugin;                  // Its path, unless the loss is linked in.
};

// `keel verify`, over layouts that use every axis, ZeRO stage and kind of recomputation.
absl::Status CheckLossOnLayouts(const LossUnderTest& loss);

// Each parameter's gradient against a central difference of the loss, with the old policy and the
// reference held fixed. A loss that declares stops_gradient() must instead differ from it.
absl::Status CheckLossGradient(const LossUnderTest& loss);

}  // namespace keel
