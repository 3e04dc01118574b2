// Carries a job's adapter, frozen weights and parameter groups over to its shrunken model.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// `config` must already describe the small model, without [lora]. That model has fewer layers, so
// the patterns that name the others are dropped. A stored adapter becomes a new one.
absl::Status ShrinkTrainedParameters(const Job& job, Config& config);

}  // namespace keel
