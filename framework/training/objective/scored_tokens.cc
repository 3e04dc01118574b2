#include "framework/training/objective/scored_tokens.h"

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"

namespace keel {

Pieces WholeExamples(const Batch& batch, const std::vector<int64_t>& examples) {
  Pieces pieces;
  pieces.reserve(examples.size());
  for (const int64_t example : examples) {
    pieces.push_back({example, {0, std::ssize(batch.examples()[example].responses)}});
  }
  return pieces;
}

Pieces WholeExamples(const Batch& batch) {
  return WholeExamples(batch, Indices({0, batch.size()}));
}

Example ViewOf(const Batch& batch, const Piece& piece) {
  const Example& whole = batch.examples()[piece.example];
  Example part = {.prompt = whole.prompt};
  for (int64_t i = piece.responses.begin; i < piece.responses.end; ++i) {
    part.responses.push_back(whole.responses[i]);
    if (!whole.masks.empty()) part.masks.push_back(whole.masks[i]);
  }
  return part;
}

Batch BatchOn(c10::Device device, Batch batch) {
  for (auto& [key, column] : batch.columns) column.values = Upload(column.values, device);
  for (at::Tensor* numbers :
       {&batch.advantage, &batch.old_log_prob, &batch.reference_log_prob, &batch.sampler_log_prob})
    *numbers = Upload(*numbers, device);
  return batch;
}

ScoredTokens ScoredTokens::Of(const Batch& batch, const Pieces& pieces) {
  ScoredTokens all = {.batch = &batch};
  std::vector<int64_t> ids;
  std::vector<int64_t> positions;
  std::vector<int64_t> sequences;
  std::vector<int64_t> batch_tokens;
  std::vector<int64_t> full_lengths;
  std::vector<int64_t> batch_sequences;
  std::vector<int64_t> first_sequences;
  for (const Piece& piece : pieces) {
    const Example example = ViewOf(batch, piece);
    first_sequences.push_back(std::ssize(all.lengths));
    all.responses.push_back(piece.responses.size());
    int64_t batch_sequence = batch.FirstSequence(piece.example) + piece.responses.begin;
    for (size_t i = 0; i < example.responses.size(); ++i) {
      const TokenSpan response = example.responses[i];
      int64_t scored = 0;
      for (int64_t j = 0; j < std::ssize(response); ++j) {
        if (!example.IsScored(i, j)) continue;
        ids.push_back(response[j]);
        positions.push_back(std::ssize(example.prompt) + j);
        sequences.push_back(std::ssize(all.lengths));
        batch_tokens.push_back(batch.FirstToken(batch_sequence) + scored++);
      }
      all.lengths.push_back(scored);
      full_lengths.push_back(std::ssize(example.prompt) + std::ssize(response));
      batch_sequences.push_back(batch_sequence++);
    }
  }
  all.id = IndexTensor(ids);
  all.position = IndexTensor(positions);
  all.sequence = IndexTensor(sequences);
  all.place = at::arange(std::ssize(ids), at::kLong);
  all.batch_token = IndexTensor(batch_tokens);
  all.full_length = IndexTensor(full_lengths);
  all.batch_sequence = IndexTensor(batch_sequences);
  all.first_sequence = IndexTensor(first_sequences);
  all.length = IndexTensor(all.lengths);
  all.side = all.BatchSequences(Per::kToken) % 2;
  return all;
}

ScoredTokens ScoredTokens::Select(const at::Tensor& indices) const {
  ScoredTokens some = *this;
  some.side = side.index_select(0, indices);
  const at::Tensor there = Upload(indices, id.device());
  for (at::Tensor* column :
       {&some.id, &some.position, &some.sequence, &some.place, &some.batch_token}) {
    *column = column->index_select(0, there);
  }
  return some;
}

ScoredTokens ScoredTokens::On(c10::Device device, const Batch& batch_there) const {
  ScoredTokens moved = *this;
  moved.batch = &batch_there;
  for (at::Tensor* column :
       {&moved.id, &moved.position, &moved.sequence, &moved.place, &moved.batch_token,
        &moved.length, &moved.full_length, &moved.batch_sequence, &moved.first_sequence}) {
    *column = Upload(*column, device);
  }
  return moved;
}

at::Tensor ScoredTokens::BatchSequences(Per per) const {
  if (per == Per::kSequence) return batch_sequence;
  return batch_sequence.index_select(0, per == Per::kToken ? sequence : first_sequence);
}

at::Tensor IndexTensor(const std::vector<int64_t>& indices) {
  return at::tensor(indices, at::kLong);
}

}  // namespace keel
