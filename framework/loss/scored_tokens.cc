#include "framework/loss/scored_tokens.h"

#include <numeric>

#include <ATen/ATen.h>

namespace keel {

Batch::Batch(std::vector<Example> examples) : examples_(std::move(examples)) {
  for (const Example& example : examples_) {
    first_sequence_.push_back(sequences() + std::ssize(example.responses));
    for (const TokenSpan response : example.responses) {
      scored_tokens_ += std::ssize(example.Targets(response));
    }
  }
}

std::vector<int64_t> Batch::AllExamples() const {
  std::vector<int64_t> all(examples_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

ScoredTokens ScoredTokens::Of(const Batch& batch, std::span<const int64_t> examples) {
  std::vector<int64_t> ids;
  std::vector<int64_t> positions;
  std::vector<int64_t> sequences;
  std::vector<int64_t> lengths;
  std::vector<int64_t> batch_sequences;
  std::vector<int64_t> first_sequences;
  for (const int64_t index : examples) {
    const Example& example = batch.examples()[index];
    first_sequences.push_back(std::ssize(lengths));
    int64_t batch_sequence = batch.FirstSequence(index);
    for (const TokenSpan response : example.responses) {
      const TokenSpan targets = example.Targets(response);
      int64_t position = std::ssize(example.prompt) + std::ssize(response) - std::ssize(targets);
      for (const TokenId target : targets) {
        ids.push_back(target);
        positions.push_back(position++);
        sequences.push_back(std::ssize(lengths));
      }
      lengths.push_back(std::ssize(targets));
      batch_sequences.push_back(batch_sequence++);
    }
  }
  return {.id = IndexTensor(ids),
          .position = IndexTensor(positions),
          .sequence = IndexTensor(sequences),
          .place = at::arange(std::ssize(ids), at::kLong),
          .lengths = std::move(lengths),
          .batch_sequence = IndexTensor(batch_sequences),
          .first_sequence = IndexTensor(first_sequences)};
}

ScoredTokens ScoredTokens::Select(const at::Tensor& indices) const {
  ScoredTokens some = *this;
  for (at::Tensor* column : {&some.id, &some.position, &some.sequence, &some.place}) {
    *column = column->index_select(0, indices);
  }
  return some;
}

at::Tensor ScoredTokens::BatchSequences(Values::Per per) const {
  if (per == Values::Per::kSequence) return batch_sequence;
  return batch_sequence.index_select(0, per == Values::Per::kToken ? sequence : first_sequence);
}

Scores Scores::Select(const at::Tensor& indices) const {
  Scores some = *this;
  for (at::Tensor* column : {&some.log_prob, &some.reference_log_prob}) {
    if (column->defined()) *column = column->index_select(0, indices);
  }
  return some;
}

at::Tensor IndexTensor(const std::vector<int64_t>& indices) {
  return at::tensor(indices, at::kLong);
}

}  // namespace keel
