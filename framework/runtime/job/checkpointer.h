// Saving a run's checkpoints while it trains.
#pragma once

#include <future>

#include "framework/runtime/checkpoint/snapshot.h"
#include "framework/runtime/job/training_loop.h"

namespace keel {

// All ranks call Save and Wait together, and get the same errors.
class Checkpointer {
 public:
  // `writers` must contain all ranks and be used for nothing else, because a background thread runs
  // collectives on it.
  Checkpointer(const Job& job, const Engine& engine, Identity identity, Group writers)
      : job_(job), engine_(engine), identity_(std::move(identity)), writers_(std::move(writers)) {}

  // Waits for the previous checkpoint, then saves a new one. With `in_background`, it copies this
  // rank's share to the host and returns while another thread writes it.
  absl::Status Save(const TrainingLoop& loop, const Trainer::State& trainer_state,
                    bool in_background);
  // Waits for the background write, if there is one, and returns its status.
  absl::Status Wait();

  // Whether the background write has already failed. This is not a collective.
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
