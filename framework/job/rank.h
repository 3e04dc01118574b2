// The life of one rank.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/job/guarded.h"
#include "framework/job/job.h"

namespace keel {

enum class Task : uint8_t {
  kTrain,     // Into run.dir, which the caller has started.
  kEvaluate,  // Prints the metrics.
  kTrace,     // Trains, and leaves in run.dir what `keel verify` compares.
};

class Rank {
 public:
  // `folder` is where the job's ranks meet; one rank needs none.
  Rank(int index, fs::path folder) : index_(index), folder_(std::move(folder)) {}

  // The connections outlive the call, so that a failure can be told before other ranks notice it.
  absl::Status Run(Task task, Job& job);

 private:
  absl::Status RunUnguarded(Task task, Job& job);

  int index_;
  fs::path folder_;
  ParallelState state_;
};

// Runs a task on all ranks of the job's layout, and gives the error that started any failure.
using Launcher = std::function<absl::Status(Task task, const Job& job)>;

inline Purpose PurposeOf(Task task) {
  return task == Task::kEvaluate ? Purpose::kEvaluate : Purpose::kTrain;
}

}  // namespace keel
