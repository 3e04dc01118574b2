// Describes a job, so that it can be compared with a checkpoint or with another rank's job.
#pragma once

#include "framework/output/run_folder/identity.h"
#include "framework/runtime/job/job.h"

namespace keel {

// Returns the number of examples and a digest of their contents, as an identity holds them.
std::string DescribeExamples(const Job& job, const LoadedData& data);

// Returns the settings and inputs that determine the training results. Files are identified by
// their contents, not their paths.
absl::StatusOr<Identity> IdentityOf(const Job& job);

// Returns IdentityOf(job), plus everything else on which the ranks of one job must agree.
absl::StatusOr<Identity> CommonGroundOf(const Job& job);

}  // namespace keel
