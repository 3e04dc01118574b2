// Builds a tiny job for testing any loss.
#pragma once

#include "framework/core/config/config.h"
#include "framework/runtime/verify/loss_checks.h"

namespace keel {

// Writes rows into `folder`, and if the loss needs one, a reference model of another depth and
// width. Only the query heads divide evenly over ranks, so that uneven splits are tested.
absl::StatusOr<Config> TinyJobFor(const LossUnderTest& loss, const fs::path& folder);

}  // namespace keel
