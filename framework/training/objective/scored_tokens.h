// The data that one call of a loss is about.
#pragma once

#include <cstdint>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/core/base/range.h"
#include "framework/training/objective/batch.h"

namespace keel {

// An example of a batch, with all of its responses or, if the loss does not compare them, some.
struct Piece {
  int64_t example = 0;
  Range responses;
};
using Pieces = std::vector<Piece>;

Pieces WholeExamples(const Batch& batch, const std::vector<int64_t>& examples);
Pieces WholeExamples(const Batch& batch);

// The piece's tokens, as an example of its own.
Example ViewOf(const Batch& batch, const Piece& piece);

// A copy with its numbers on a device.
Batch BatchOn(c10::Device device, Batch batch);

// Some pieces of a batch, and all or some of their scored tokens. Tensors are int64.
struct ScoredTokens {
  // With all of the tokens, in order. `batch` must outlive the result.
  static ScoredTokens Of(const Batch& batch, const Pieces& pieces);

  // The same pieces with only the tokens at `indices`, which are on the host.
  ScoredTokens Select(const at::Tensor& indices) const;

  // With the tensors on a device, where `batch_there` has its numbers.
  ScoredTokens On(c10::Device device, const Batch& batch_there) const;

  int64_t size() const { return id.size(0); }

  // For each value of a term, the sequence of the batch under which it is filed.
  at::Tensor BatchSequences(Per per) const;

  const Batch* batch = nullptr;

  // [tokens]
  at::Tensor id;
  at::Tensor position;
  at::Tensor sequence;     // Among the sequences below.
  at::Tensor place;        // Among all scored tokens of these pieces.
  at::Tensor batch_token;  // Among those of the batch.
  at::Tensor side;         // Of a pair, 0 or 1. It stays on the host, which selects by it.

  // [sequences]
  std::vector<int64_t> lengths;  // In scored tokens.
  at::Tensor length;             // The same.
  at::Tensor full_length;        // With the prompt.
  at::Tensor batch_sequence;     // Each one's number in the batch.

  // [pieces]
  at::Tensor first_sequence;  // Among the sequences above.
  std::vector<int64_t> responses;
};

// A list of indices as a tensor.
at::Tensor IndexTensor(const std::vector<int64_t>& indices);

}  // namespace keel
