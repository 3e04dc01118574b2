// The examples of one step, with the numbers that go with them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/input/data/dataset.h"

namespace keel {

// Sequences and scored tokens are each numbered through the batch, in order. Tensors are float64.
class Batch {
 public:
  // A column's numbers, for each scored token if `per` is kToken, and otherwise for each sequence.
  struct Column {
    Per per;
    at::Tensor values;
  };

  // Some rows of `data`, which must outlive the batch.
  Batch(const Dataset& data, std::vector<int64_t> rows);

  const std::vector<int64_t>& rows() const { return rows_; }
  const std::vector<Example>& examples() const { return examples_; }

  int64_t size() const { return std::ssize(examples_); }
  int64_t sequences() const { return first_sequence_.back(); }
  int64_t scored_tokens() const { return first_token_.back(); }

  // Each also answers for one past the last.
  int64_t FirstSequence(int64_t example) const { return first_sequence_[example]; }
  int64_t FirstToken(int64_t sequence) const { return first_token_[sequence]; }

  // Repeats each sequence's value for its tokens. [sequences] -> [scored tokens]
  at::Tensor Spread(const at::Tensor& per_sequence) const;

  // From the rows, by key.
  std::map<std::string, Column, std::less<>> columns;

  // From the trainer. [scored tokens]
  at::Tensor advantage;
  at::Tensor old_log_prob;        // If undefined, the model as it is now is the old policy.
  at::Tensor reference_log_prob;  // If undefined, the engine runs the reference model.

 private:
  at::Tensor Collect(size_t column, Per per) const;

  std::vector<int64_t> rows_;
  std::vector<Example> examples_;
  std::vector<int64_t> first_sequence_ = {0};
  std::vector<int64_t> first_token_ = {0};
};

// The first `count` rows of `data`, or all if it has fewer.
Batch FirstRows(const Dataset& data, int64_t count);

}  // namespace keel
