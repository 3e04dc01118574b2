// Going on from the checkpoint in a run folder. All ranks call these together.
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
  // Finds the newest whole checkpoint, if there is any, and refuses one that this job must not go
  // on from. It sets the job's origin, and changes no file.
  static absl::StatusOr<Resumption> Find(Job& job, const Identity& identity, const Group& world,
                                         const Warn& warn);

  // With the checkpoint's weights and optimizer state.
  absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const Job& job, const ParallelState& state);
  absl::Status RestoreTrainer(const Job& job, Training& training) const;

  // Whether the folder holds the result of this very job.
  bool is_finished() const { return is_finished_; }
  int64_t step() const { return checkpoint_ ? checkpoint_->manifest().step : 0; }
  int64_t skipped_in_a_row() const {
    return checkpoint_ ? checkpoint_->manifest().skipped_in_a_row : 0;
  }
  const Trainer::State& trainer_state() const { return trainer_state_; }
  // For the user: what has changed since the checkpoint.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  absl::Status Compare(const Job& job, const Identity& identity, const Checkpoint& checkpoint);
  void PlaceInData(Job& job, const Manifest& manifest) const;
  absl::Status RestoreOptimizer(const Job& job, const Engine& engine, const Checkpoint& checkpoint);
  bool ChangesBatches() const;

  std::optional<Checkpoint> checkpoint_;
  Trainer::State trainer_state_;
  std::set<std::string_view> changes_;  // Their kinds.
  std::vector<std::string> notes_;
  bool is_finished_ = false;
};

}  // namespace keel
