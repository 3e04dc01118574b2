// The examples of one step, with their numeric columns, advantages and given log-probabilities.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/input/data/dataset.h"

namespace keel {

// Sequences are numbered consecutively across the whole batch, and so are scored tokens. All
// tensors are float64.
class Batch {
 public:
  // A column's values: one for each scored token if `per` is kToken, and otherwise one for each
  // sequence.
  struct Column {
    Per per;
    at::Tensor values;
  };

  // Makes a batch of the given rows of `data`, which must outlive the batch.
  Batch(const Dataset& data, std::vector<int64_t> rows);

  const std::vector<int64_t>& rows() const { return rows_; }
  // For a batch that a trainer made from the training data, sets the row that each example came
  // from. Messages then name those rows.
  void SetRows(std::vector<int64_t> rows) { rows_ = std::move(rows); }
  const std::vector<Example>& examples() const { return examples_; }

  int64_t size() const { return std::ssize(examples_); }
  int64_t sequences() const { return first_sequence_.back(); }
  int64_t scored_tokens() const { return first_token_.back(); }

  // These return the index of an example's first sequence, and of a sequence's first scored token.
  // The argument may be one past the last, which gives the total count.
  int64_t FirstSequence(int64_t example) const { return first_sequence_[example]; }
  int64_t FirstToken(int64_t sequence) const { return first_token_[sequence]; }

  // Repeats each sequence's value for its tokens. [sequences] -> [scored tokens]
  at::Tensor Spread(const at::Tensor& per_sequence) const;

  // The numeric columns that were read from the rows, by key.
  std::map<std::string, Column, std::less<>> columns;

  // The trainer sets these three. Each is [scored tokens].
  at::Tensor advantage;
  at::Tensor old_log_prob;        // If undefined, the current model is the old policy.
  at::Tensor reference_log_prob;  // If undefined, the engine runs the reference model.

  // The logits of the model and of the reference are divided by this, as they were for sampling.
  double temperature = 1;
  // The log-probabilities that the sampler gave the scored tokens, if the model has not changed
  // since. A step then logs their largest difference from its own, as perf/sampler_gap.
  at::Tensor sampler_log_prob;
  // Makes the step's gradient 0, for a step that has nothing left to train on.
  bool without_gradient = false;
  // What BatchScores::mismatched_log_ratio returns. If it is undefined, the engine computes it.
  // [examples]
  at::Tensor mismatched_log_ratio;

 private:
  at::Tensor Collect(size_t column, Per per) const;

  std::vector<int64_t> rows_;
  std::vector<Example> examples_;
  std::vector<int64_t> first_sequence_ = {0};
  std::vector<int64_t> first_token_ = {0};
};

// Returns the first `count` rows of `data`, or all of them if it has fewer.
Batch FirstRows(const Dataset& data, int64_t count);

}  // namespace keel
