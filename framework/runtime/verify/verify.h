// `keel verify`: runs the same few steps on one rank and on other layouts, and compares them.
#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "framework/core/config/config.h"
#include "framework/runtime/job/rank.h"

namespace keel {

struct VerifyRequest {
  std::vector<std::string> layouts;  // In OnLayout's syntax. Empty means UsualLayouts.
  std::optional<double> tolerance;
  std::optional<bool> shrink;    // If unset, the job shrinks if it is too big for the memory.
  std::ostream* json = nullptr;  // If it is set, it gets each row of the table as a line of JSON.
};

// Prints a table of differences to `out`. If any exceeds the tolerance, returns an error that
// describes the first. It runs three steps in float64, unless run.dtype, trainer.steps or
// trainer.epochs was given as an override.
absl::Status Verify(const Config& config, const VerifyRequest& request, const Launcher& launch,
                    std::ostream& out);

}  // namespace keel
