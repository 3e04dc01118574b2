// What a job is, for comparing it with a checkpoint's or with another rank's.
#pragma once

#include "framework/output/run_folder/identity.h"
#include "framework/runtime/job/job.h"

namespace keel {

// What decides the numbers of the steps. Files count by their contents, wherever they lie.
absl::StatusOr<Identity> IdentityOf(const Job& job);

// That, and all else that the ranks of one job must have in common.
absl::StatusOr<Identity> CommonGroundOf(const Job& job);

}  // namespace keel
