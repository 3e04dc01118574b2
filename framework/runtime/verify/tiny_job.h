// A small job around any loss.
#pragma once

#include "framework/core/config/config.h"
#include "framework/runtime/verify/loss_checks.h"

namespace keel {

// Writes rows into `folder`, and a reference model of another depth and width. Nothing in the job
// divides evenly but the query heads.
absl::StatusOr<Config> TinyJobFor(const LossUnderTest& loss, const fs::path& folder);

}  // namespace keel
