// `keel verify`: the same few steps on one rank and on other layouts.
#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "framework/core/config/config.h"
#include "framework/runtime/job/rank.h"

namespace keel {

struct VerifyRequest {
  std::vector<std::string> layouts;  // As OnLayout reads them. None: the usual ones.
  std::optional<double> tolerance;
  std::optional<bool> shrink;  // By default, if the job is too big for this machine's memory.
};

// Prints a table. A difference beyond the tolerance is an error that names the first. The config's
// run.dtype and trainer.steps count only if they were given as overrides.
absl::Status Verify(const Config& config, const VerifyRequest& request, const Launcher& launch,
                    std::ostream& out);

}  // namespace keel
