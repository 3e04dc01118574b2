// `keel verify`: the same few steps on one rank and on other layouts.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "framework/config/config.h"
#include "framework/job/rank.h"

namespace keel {

struct VerifyRequest {
  // Each as in "dp=2,sp=2,micro_batch_tokens=64". A key is one of [parallel], micro_batch_tokens,
  // or any dotted key; an axis that is not named is 1. None: a set that tries each axis.
  std::vector<std::string> layouts;
  std::optional<double> tolerance;
};

// Prints a table. A difference beyond the tolerance is an error that names the first. The config's
// run.dtype and trainer.steps count only if they were given as overrides.
absl::Status Verify(const Config& config, const VerifyRequest& request, const Launcher& launch,
                    std::ostream& out);

}  // namespace keel
