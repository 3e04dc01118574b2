// The life of one rank.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "framework/runtime/job/guarded.h"
#include "framework/runtime/job/training_run.h"

namespace keel {

enum class Task : uint8_t {
  kTrain,     // Into run.dir, which the caller has locked.
  kEvaluate,  // Prints the metrics.
  kTrace,     // Trains, and leaves in run.dir what `keel verify` compares.
};

class Rank {
 public:
  // One rank needs no rendezvous. Its time-out is the job's.
  // `index_on_host` picks its device, and is by default `index`.
  explicit Rank(int index, Rendezvous rendezvous = {}, RankHooks hooks = {},
                std::optional<int> index_on_host = {})
      : index_(index),
        index_on_host_(index_on_host.value_or(index)),
        rendezvous_(std::move(rendezvous)),
        hooks_(std::move(hooks)) {}

  // The connections outlive the call, so that a failure can be told before other ranks notice it.
  absl::Status Run(Task task, Job& job);

 private:
  absl::Status RunUnguarded(Task task, Job& job);

  int index_;
  int index_on_host_;
  Rendezvous rendezvous_;
  RankHooks hooks_;
  ParallelState state_;
  Group writers_;
};

// Runs a task on all ranks of the job's layout, and gives the error that started any failure.
using Launcher = std::function<absl::Status(Task task, const Job& job)>;

inline Purpose PurposeOf(Task task) {
  return task == Task::kEvaluate ? Purpose::kEvaluate : Purpose::kTrain;
}

}  // namespace keel
