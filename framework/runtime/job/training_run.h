// A run from wherever its folder stands to its final model.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/runtime/job/job.h"

namespace keel {

// How a rank's steps and the process around them hear of each other. Either may be unset.
struct RankHooks {
  std::function<void(int64_t step)> on_step;  // As each starts.
  std::function<bool()> asked_to_stop;        // One rank's wish stops all.
};

// All ranks call this together, with run.dir locked. `writers` is a second group of all ranks. A
// run that is asked to stop saves its last step, and returns an error that IsInterruption.
absl::Status TrainRun(Job& job, const ParallelState& state, const Group& writers,
                      const RankHooks& hooks);

inline bool IsInterruption(const absl::Status& status) { return absl::IsCancelled(status); }

}  // namespace keel
