// Resumes a run from the checkpoint in its folder. All ranks must call the methods that return a
// status together.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/job/job.h"

namespace keel {

class Resumption {
 public:
  // Finds the newest intact checkpoint, if there is one. Returns an error if this job may not
  // resume from it. Sets `job.origin`, and changes no file.
  static absl::StatusOr<Resumption> Find(Job& job, const Identity& identity, const Group& world,
                                         const Warn& warn);

  // Makes the engine, with the checkpoint's weights and optimizer state if there is a checkpoint.
  absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const Job& job, const ParallelState& state);
  absl::Status RestoreTrainer(const Job& job, Training& training) const;

  // Whether the folder already holds the final model of this same job.
  bool is_finished() const { return is_finished_; }
  int64_t step() const { return checkpoint_ ? checkpoint_->manifest().step : 0; }
  // Without a checkpoint, this describes a run that has done nothing yet. It has no best
  // evaluation if that of the checkpoint no longer counts.
  const Manifest& manifest() const { return manifest_; }
  const Trainer::State& trainer_state() const { return trainer_state_; }
  // Messages that tell the user what has changed since the checkpoint.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  absl::Status Compare(const Job& job, const Identity& identity, const Checkpoint& checkpoint);
  void PlaceInData(Job& job, const Manifest& manifest) const;
  absl::Status RestoreOptimizer(const Job& job, const Engine& engine, const Checkpoint& checkpoint);
  bool ChangesBatches() const;
  void ForgetBest(std::string_view reason);

  std::optional<Checkpoint> checkpoint_;
  Manifest manifest_;
  Trainer::State trainer_state_;
  std::set<std::string_view> changes_;  // The kinds of change since the checkpoint.
  std::vector<std::string> notes_;
  bool is_finished_ = false;
};

}  // namespace keel
