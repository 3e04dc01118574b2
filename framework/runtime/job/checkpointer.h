// Saving a run's checkpoints while it trains.
#pragma once

#include <future>

#include "framework/runtime/checkpoint/snapshot.h"
#include "framework/runtime/job/training_loop.h"

namespace keel {

// All ranks call Save and Wait together, and get the same errors.
class Checkpointer {
 public:
  // `writers` has all ranks, and is used for nothing else, since another thread talks on it.
  Checkpointer(const Job& job, const Engine& engine, Identity identity, Group writers)
      : job_(job), engine_(engine), identity_(std::move(identity)), writers_(std::move(writers)) {}

  // Waits for the checkpoint before this one. In the background, the rank's share is copied first.
  absl::Status Save(const TrainingLoop& loop, const Trainer::State& trainer_state,
                    bool in_background);
  absl::Status Wait();

  // Whether Wait would give an error at once. It is no collective.
  bool has_failed() const;

 private:
  Snapshot Take(const TrainingLoop& loop) const;

  const Job& job_;
  const Engine& engine_;
  Identity identity_;
  Group writers_;
  std::shared_future<absl::Status> writing_;
};

}  // namespace keel
