// The layers from which a model is built so that tp ranks can split it. On one rank they are plain.
//
// A column product gives each rank some of the outputs, and the row product after it takes just
// those as its inputs, so nothing is exchanged between the two.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/kernels/linear.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/model.h"

namespace keel {

// Declares this rank's part of each parameter under one name prefix.
struct LayerBuilder {
  // Whole on every rank, starting at 1.
  Parameter& Norm(std::string_view name, int64_t width) const;
  // A norm's bias: the same, starting at 0.
  Parameter& NormBias(std::string_view name, int64_t width) const;
  // An embedding or a head, split by vocabulary.
  Parameter& Table(std::string_view name, int64_t vocabulary, int64_t width) const;

  // Split by outputs, and by inputs.
  Projection Column(std::string_view name, int64_t inputs, int64_t outputs, bool bias) const;
  Projection Row(std::string_view name, int64_t inputs, int64_t outputs, bool bias) const;

  // The heads of this rank. The query heads must divide by tp.
  Heads LocalHeads(const ModelShape& shape) const;
  // A column product for the keys or values of those heads. Where the key heads do not divide by
  // tp, every rank holds the whole weight and uses the rows that it needs.
  Projection KeyColumn(std::string_view name, const ModelShape& shape, bool bias) const;
  // The same for queries, keys and values that lie side by side in one weight, which every rank
  // holds.
  std::vector<Projection> JoinedQkv(std::string_view name, const ModelShape& shape,
                                    bool bias) const;

  Model& model;
  TensorParallel tp;
  std::string prefix;
  double deviation = 0;     // Of new matrices.
  bool transposed = false;  // Products store their weights as [inputs, outputs].
};

// [tokens] -> [rows, width]
at::Tensor SplitEmbedding(const TensorParallel& tp, const at::Tensor& ids, Parameter& table);

// Gathers the ranks' rows and applies column products to them.
// [rows, width] -> [tokens, this rank's outputs]
at::Tensor ColumnLinear(const TensorParallel& tp, const Activation& rows, int64_t tokens,
                        const std::vector<Projection>& projections);

// [tokens, this rank's inputs] -> [rows, outputs]
at::Tensor RowLinear(const TensorParallel& tp, const Activation& x, const Projection& projection);

}  // namespace keel
