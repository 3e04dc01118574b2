// Takes a run from the current state of its folder to its final model.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/runtime/job/job.h"

namespace keel {

// Callbacks from a rank's training loop to the process that runs it. Either may be unset.
struct RankHooks {
  std::function<void(int64_t step)> on_step;  // Called as each step starts.
  std::function<bool()> asked_to_stop;        // If it is true on any rank, all ranks stop.
};

// All ranks must call this together, with run.dir locked. `writers` is a second group of all ranks,
// for writing checkpoints. A run that is asked to stop saves its last step, and returns an error
// for which IsInterruption is true.
absl::Status TrainRun(Job& job, const ParallelState& state, const Group& writers,
                      const RankHooks& hooks);

inline bool IsInterruption(const absl::Status& status) { return absl::IsCancelled(status); }

}  // namespace keel
