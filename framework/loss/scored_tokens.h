// The data that one call of a loss is about.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/data/example.h"
#include "framework/loss/terms.h"

namespace keel {

// The examples of one step. Their sequences are numbered through the batch, in order.
class Batch {
 public:
  explicit Batch(std::vector<Example> examples);

  const std::vector<Example>& examples() const { return examples_; }
  int64_t size() const { return std::ssize(examples_); }
  int64_t sequences() const { return first_sequence_.back(); }
  int64_t scored_tokens() const { return scored_tokens_; }
  int64_t FirstSequence(int64_t example) const { return first_sequence_[example]; }
  // 0 to size() - 1.
  std::vector<int64_t> AllExamples() const;

 private:
  std::vector<Example> examples_;
  std::vector<int64_t> first_sequence_ = {0};
  int64_t scored_tokens_ = 0;
};

// Some whole examples of a batch, and all or some of their scored tokens. Tensors are int64.
struct ScoredTokens {
  // With all of the tokens, in order.
  static ScoredTokens Of(const Batch& batch, std::span<const int64_t> examples);

  // The same examples with only the tokens at `indices`.
  ScoredTokens Select(const at::Tensor& indices) const;

  int64_t size() const { return id.size(0); }
  // For each value of a term, the sequence of the batch under which it is filed.
  at::Tensor BatchSequences(Values::Per per) const;

  // [tokens]
  at::Tensor id;
  at::Tensor position;
  at::Tensor sequence;  // Among the sequences below.
  at::Tensor place;     // Among all scored tokens of these examples.

  std::vector<int64_t> lengths;  // [sequences]
  at::Tensor batch_sequence;     // [sequences], each one's number in the batch.
  at::Tensor first_sequence;     // [examples], among the sequences above.
};

// What the models say about some tokens. [tokens]
struct Scores {
  Scores Select(const at::Tensor& indices) const;

  at::Tensor log_prob;
  at::Tensor reference_log_prob;  // Only if the loss needs it.
};

// A list of indices as a tensor.
at::Tensor IndexTensor(const std::vector<int64_t>& indices);

}  // namespace keel
