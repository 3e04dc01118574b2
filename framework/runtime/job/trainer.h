// The extension point for what happens around a step.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/output/loggers/metrics.h"
#include "framework/training/objective/batch.h"
#include "framework/training/objective/loss.h"

namespace keel {

// What a run offers its trainer. All ranks make the same calls, with the same arguments, and get
// the same results, whatever the layout.
class Training {
 public:
  virtual ~Training() = default;

  // In `keel eval` the first is empty. The second is if the config gives no data.eval.
  virtual const Dataset& train_data() const = 0;
  virtual const Dataset& eval_data() const = 0;

  // The global batches of the run in their order, from 1 and on through the epochs.
  virtual Batch DataBatch(int64_t number) = 0;
  virtual int64_t batches_per_epoch() const = 0;
  virtual Batch EvaluationBatch() const = 0;

  virtual const Needs& needs() const = 0;

  // The step's update, once in each step. The metrics are empty if the step does not log.
  virtual Metrics Train(const Batch& batch) = 0;
  virtual Metrics Evaluate(const Batch& batch) = 0;

  // Of each scored token, under the model as it is now. [scored tokens]
  virtual at::Tensor LogProbs(const Batch& batch) = 0;

  // For a trainer that gives_reference_log_probs. The reference model is loaded for the call.
  virtual absl::StatusOr<at::Tensor> ReferenceLogProbs(const Batch& batch) = 0;
  // Differs whenever those could, beyond rounding. It reads the model's files, and is no
  // collective.
  virtual absl::StatusOr<std::string> ReferenceDigest() const = 0;

  virtual const fs::path& run_folder() const = 0;
  // Shared by runs. Anything in it may be deleted.
  virtual const fs::path& cache_folder() const = 0;

  virtual const Group& world() const = 0;
  // Tells the user, once for all ranks.
  virtual void Note(std::string_view text) = 0;
};

// Each rank has its own, and all call each hook together.
class Trainer {
 public:
  static constexpr std::string_view kKind = "trainer";

  // Named tensors of floating-point types.
  using State = std::map<std::string, at::Tensor>;

  virtual ~Trainer() = default;

  // The examples that it takes, which must be those that the loss needs.
  virtual Responses responses() const = 0;
  // The numbers that it reads from the rows itself.
  virtual std::vector<NumberColumn> columns() const { return {}; }
  // Whether it is chosen for a loss that it fits, when the config names no trainer.
  virtual bool is_default() const { return false; }
  // Whether every batch of its has reference_log_prob, so that no reference model is kept.
  virtual bool gives_reference_log_probs() const { return false; }
  // How many steps it makes of each batch of the data.
  virtual int64_t steps_per_batch() const { return 1; }
  // What the user should know about the training data.
  virtual std::vector<std::string> Notes(const Dataset& /*examples*/) const { return {}; }

  // Before the first step or evaluation.
  virtual absl::Status Start(Training& /*training*/) { return absl::OkStatus(); }

  // `step` counts from 1. Either may add metrics of its own to those that it was given.
  virtual absl::StatusOr<Metrics> Step(Training& training, int64_t step) {
    return training.Train(training.DataBatch(step));
  }
  virtual absl::StatusOr<Metrics> Evaluate(Training& training) {
    return training.Evaluate(training.EvaluationBatch());
  }

  // Whenever the weights are saved, which is after `step`. The first rank's state goes with them.
  virtual absl::StatusOr<State> Checkpoint(Training& /*training*/, int64_t /*step*/) {
    return State();
  }
  // After Start, when a run goes on from the checkpoint of `step`. Every rank is given that state,
  // in float64, and the layout may be another.
  virtual absl::Status Restore(Training& /*training*/, int64_t /*step*/, const State& state) {
    if (state.empty()) return absl::OkStatus();
    return absl::UnimplementedError(
        "the trainer saves a state, and has no Restore to take it back");
  }
};

}  // namespace keel
