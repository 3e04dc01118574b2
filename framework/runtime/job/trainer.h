// The extension point for trainers, which decide what happens around each optimizer step.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/output/loggers/metrics.h"
#include "framework/runtime/job/sampling.h"
#include "framework/training/objective/batch.h"
#include "framework/training/objective/loss.h"

namespace keel {

// The services that a run offers its trainer. All ranks must make the same calls with the same
// arguments, and they get the same results whatever the layout.
class Training {
 public:
  virtual ~Training() = default;

  // train_data() is empty in `keel eval`. eval_data() is empty if the config gives no data.eval.
  virtual const Dataset& train_data() const = 0;
  virtual const Dataset& eval_data() const = 0;

  // Returns the run's global batch `number`. Numbers start at 1, and continue across epochs.
  virtual Batch DataBatch(int64_t number) = 0;
  virtual int64_t batches_per_epoch() const = 0;
  // Returns the evaluation data, limited to the first trainer.eval_examples examples if that is
  // set.
  virtual Batch EvaluationBatch() const = 0;

  // Returns what the loss declares that it needs.
  virtual const Needs& needs() const = 0;

  // Runs the forward pass, the backward pass and the update. Trainer::Step must call it exactly
  // once. The metrics are empty if the step is not logged.
  virtual Metrics Train(const Batch& batch) = 0;
  virtual Metrics Evaluate(const Batch& batch) = 0;

  // Returns the log-probability of each scored token under the current model. The shape is [scored
  // tokens].
  virtual at::Tensor LogProbs(const Batch& batch) = 0;

  // Like LogProbs, but under the reference model, which is loaded just for this call. It is meant
  // for a trainer whose gives_reference_log_probs() is true.
  virtual absl::StatusOr<at::Tensor> ReferenceLogProbs(const Batch& batch) = 0;
  // Returns a cache key for ReferenceLogProbs. It changes whenever the reference model changes in a
  // way that could affect them beyond rounding. It reads the model's files, and is not a
  // collective.
  virtual absl::StatusOr<std::string> ReferenceDigest() const = 0;

  virtual const fs::path& run_folder() const = 0;
  // Returns a folder that runs share. Anything in it may be deleted.
  virtual const fs::path& cache_folder() const = 0;

  virtual const Group& world() const = 0;
  // Prints a note for the user. Only rank 0 prints it.
  virtual void Note(std::string_view text) = 0;

  // Keel's own Training implements the three methods below.

  virtual Sampling& sampling() { throw std::logic_error("this Training cannot sample"); }
  // Like LogProbs, for the output of the scalar head of a loss with ScalarHead::kBeforeToken.
  virtual at::Tensor Scalars(const Batch& /*batch*/) {
    throw std::logic_error("this Training has no scalar head");
  }
  // Like DataBatch, but from a second, shuffled order of the training data. It is for rows that
  // replace others, and does not advance the run's place in the data.
  virtual Batch SpareBatch(int64_t /*number*/) {
    throw std::logic_error("this Training has no spare rows");
  }
};

// Each rank has its own Trainer, and all ranks call each hook together.
class Trainer {
 public:
  static constexpr std::string_view kKind = "trainer";

  // The trainer's part of a checkpoint: named tensors, which must have floating-point dtypes.
  using State = std::map<std::string, at::Tensor>;

  virtual ~Trainer() = default;

  // The kind of example that this trainer takes. It must be the kind that the loss needs.
  virtual Responses responses() const = 0;
  // Whether the trainer samples its responses. Each row is then read as a prompt alone, and the
  // trainer must set any columns that the loss needs on its batches.
  virtual bool takes_prompts() const { return false; }
  // How many global batches such a trainer samples at once, for estimates of the KV cache's size.
  virtual int64_t batches_per_sampling() const { return 1; }
  // The numeric columns that the trainer itself reads from the rows.
  virtual std::vector<NumberColumn> columns() const { return {}; }
  // Whether this trainer is chosen for a loss with the same kind of example, when the config names
  // no trainer. For a loss on rollouts and a config with a reward, it must also take prompts.
  virtual bool is_default() const { return false; }
  // Whether the trainer sets reference_log_prob on every batch, so that the reference model need
  // not stay in memory.
  virtual bool gives_reference_log_probs() const { return false; }
  // How many optimizer steps the trainer takes for each batch of the data.
  virtual int64_t steps_per_batch() const { return 1; }
  // Returns messages about the training data, which are shown to the user at the start.
  virtual std::vector<std::string> Notes(const Dataset& /*examples*/) const { return {}; }

  // Called once, before the first step or evaluation.
  virtual absl::Status Start(Training& /*training*/) { return absl::OkStatus(); }

  // Step and Evaluate must return the metrics that `training` gave them, and may add their own.
  // `step` counts from 1.
  virtual absl::StatusOr<Metrics> Step(Training& training, int64_t step) {
    return training.Train(training.DataBatch(step));
  }
  virtual absl::StatusOr<Metrics> Evaluate(Training& training) {
    return training.Evaluate(training.EvaluationBatch());
  }

  // Called after `step` whenever the weights are saved. Rank 0's state is saved with them.
  virtual absl::StatusOr<State> Checkpoint(Training& /*training*/, int64_t /*step*/) {
    return State();
  }
  // Called after Start when a run resumes from the checkpoint of `step`. Every rank receives the
  // saved state, in float64. The layout may differ from the one that saved it.
  virtual absl::Status Restore(Training& /*training*/, int64_t /*step*/, const State& state) {
    if (state.empty()) return absl::OkStatus();
    return absl::UnimplementedError(
        "the trainer saves a state, and has no Restore to take it back");
  }
};

}  // namespace keel
