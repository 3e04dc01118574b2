// The step of Job::Load that decides which of the model's parameters are trained.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// Applies trainer.freeze, and checks its patterns and those of the optimizer's groups. It sets
// `trained_share` and `base`. The model must already have its heads and its adapter.
absl::Status ChooseTrainedParameters(Job& job, Purpose purpose);

// The final model gets its frozen weights from the files that the run started from, and so without
// the rounding of a bfloat16 run. This opens those files now, in case they move before the end.
absl::Status PinFrozenWeights(Job& job);

}  // namespace keel
