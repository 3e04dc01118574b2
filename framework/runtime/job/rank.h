// Runs one rank of a job, from claiming its device to finishing its task.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "framework/runtime/job/guarded.h"
#include "framework/runtime/job/training_run.h"

namespace keel {

enum class Task : uint8_t {
  kTrain,     // Trains into run.dir, which the caller has locked.
  kEvaluate,  // Evaluates, and prints the metrics.
  kTrace,     // Trains, and leaves in run.dir what `keel verify` compares.
  kGenerate,  // Samples, and prints the responses.
};

class Rank {
 public:
  // A job with a single rank needs no rendezvous. The rendezvous's time-out is replaced with the
  // job's. `index_on_host` is the local rank, which selects the device. It defaults to `index`.
  explicit Rank(int index, Rendezvous rendezvous = {}, RankHooks hooks = {},
                std::optional<int> index_on_host = {})
      : index_(index),
        index_on_host_(index_on_host.value_or(index)),
        rendezvous_(std::move(rendezvous)),
        hooks_(std::move(hooks)) {}

  // The connections stay open after this returns, so that the caller can report a failure before
  // the other ranks notice it as a broken connection.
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

// Runs a task on all ranks of the job's layout. If any fail, it returns the root cause.
using Launcher = std::function<absl::Status(Task task, const Job& job)>;

inline Purpose PurposeOf(Task task) {
  if (task == Task::kGenerate) return Purpose::kGenerate;
  return task == Task::kEvaluate ? Purpose::kEvaluate : Purpose::kTrain;
}

}  // namespace keel
