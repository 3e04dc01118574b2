// Lets a job that extends a run use that run's final model, for example as its reference.
//
// Such a job moves the final model into attempt-N/ when it starts, and puts a new one in its place
// when it ends. These functions keep the job's paths meaning the same weights throughout.
#pragma once

#include "framework/output/run_folder/identity.h"
#include "framework/runtime/job/job.h"

namespace keel {

// Points each path that names run.dir's final model at where that model has moved, if it has. It
// refuses to train with one of run.dir's own checkpoints, which the run would delete.
absl::Status FollowOwnModel(Purpose purpose, Settings& settings);

// Opens the reference model now if it is about to move, since a trainer may ask for it at any step.
absl::Status PinOwnReference(Job& job);

// Returns `identity` without the digests of the models that are run.dir's present final model.
Identity WithoutOwnWeights(const Job& job, Identity identity);

}  // namespace keel
