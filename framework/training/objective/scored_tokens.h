// The scored tokens that one call of a loss sees, and their places in the batch.
#pragma once

#include <cstdint>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/core/base/range.h"
#include "framework/training/objective/batch.h"

namespace keel {

// An example of a batch with a range of its responses. The range covers all of them unless a large
// example was split, which is allowed only if the loss does not compare responses.
struct Piece {
  int64_t example = 0;
  Range responses;
};
using Pieces = std::vector<Piece>;

Pieces WholeExamples(const Batch& batch, const std::vector<int64_t>& examples);
Pieces WholeExamples(const Batch& batch);

// Returns a view of the piece's prompt and responses, as an example of its own.
Example ViewOf(const Batch& batch, const Piece& piece);

// Returns a copy of the batch with its tensors on `device`.
Batch BatchOn(c10::Device device, Batch batch);

// Some pieces of a batch, and all or some of their scored tokens. Tensors are int64.
struct ScoredTokens {
  // Takes all scored tokens of the pieces, in order. `batch` must outlive the result.
  static ScoredTokens Of(const Batch& batch, const Pieces& pieces);

  // Returns the same pieces with only the tokens at `indices`, which must be on the host.
  ScoredTokens Select(const at::Tensor& indices) const;

  // Returns a copy with its tensors on `device`. `batch_there` is the batch on that device, from
  // BatchOn.
  ScoredTokens On(c10::Device device, const Batch& batch_there) const;

  int64_t size() const { return id.size(0); }

  // For each value of a term, returns the index in the batch of the sequence that it counts toward.
  // A value for a whole example counts toward the example's first sequence.
  at::Tensor BatchSequences(Per per) const;

  const Batch* batch = nullptr;

  // [tokens]
  at::Tensor id;
  at::Tensor position;
  at::Tensor sequence;     // The index into the [sequences] fields below.
  at::Tensor place;        // The index among all scored tokens of these pieces.
  at::Tensor batch_token;  // The index among all scored tokens of the batch.
  at::Tensor side;         // 0 if chosen, 1 if rejected. It stays on the host, for selecting.

  // [sequences]
  std::vector<int64_t> lengths;  // The number of scored tokens.
  at::Tensor length;             // `lengths` as a tensor.
  at::Tensor full_length;        // The number of all tokens, including the prompt's.
  at::Tensor batch_sequence;     // The index among the batch's sequences.

  // [pieces]
  at::Tensor first_sequence;  // The index into the [sequences] fields above.
  std::vector<int64_t> responses;
};

// A list of indices as a tensor.
at::Tensor IndexTensor(const std::vector<int64_t>& indices);

}  // namespace keel
