// Tensor-parallel layers, from which a model is built. With one tp rank they are ordinary layers.
//
// As in Megatron-LM, a column-parallel matmul gives each rank some of the output features. The
// row-parallel matmul after it takes exactly those as its inputs, so the two need no communication
// between them. In the shapes below, `rows` is the number of activation rows that this rank holds
// outside such a pair: TensorParallel::Rows(tokens).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/kernels/linear.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/model.h"

namespace keel {

// Adds this rank's shard of each parameter to `model`. Every parameter's name starts with `prefix`.
struct LayerBuilder {
  // Adds a norm's weight, which is replicated on every tp rank and initialised to 1.
  Parameter& Norm(std::string_view name, int64_t width) const;
  // Adds a norm's bias, which is replicated on every tp rank and initialised to 0.
  Parameter& NormBias(std::string_view name, int64_t width) const;
  // Adds an embedding table or an output head, which is sharded along the vocabulary.
  Parameter& Table(std::string_view name, int64_t vocabulary, int64_t width) const;

  // Column adds a linear layer that is sharded by output features, and Row adds one that is sharded
  // by input features.
  Projection Column(std::string_view name, int64_t inputs, int64_t outputs, bool bias) const;
  Projection Row(std::string_view name, int64_t inputs, int64_t outputs, bool bias) const;

  // Returns the attention heads of this rank. The number of query heads must be a multiple of tp.
  Heads LocalHeads(const ModelShape& shape) const;
  // Adds a column-parallel projection for the keys or values of this rank's heads. If the number of
  // key heads is not a multiple of tp, every rank holds the whole weight and uses only the rows
  // that it needs.
  Projection KeyColumn(std::string_view name, const ModelShape& shape, bool bias) const;
  // Adds one column-parallel weight whose outputs are several sections end to end, such as an MLP's
  // gate and up projections. Each section is sharded by itself, and the projection computes this
  // rank's part of each.
  Projection FusedColumn(std::string_view name, int64_t inputs,
                         const std::vector<int64_t>& sections, bool bias) const;

  // Adds one fused weight for queries, keys and values. It returns three projections, which compute
  // this rank's queries, keys and values. If the number of key heads is not a multiple of tp, every
  // rank holds the whole weight.
  std::vector<Projection> JoinedQkv(std::string_view name, const ModelShape& shape,
                                    bool bias) const;

  Model& model;
  TensorParallel tp;
  std::string prefix;
  double deviation = 0;     // The standard deviation with which matrices are initialised.
  bool transposed = false;  // If true, linear layers store their weights as [inputs, outputs].
};

// Looks up `ids` in a table that is sharded along the vocabulary. [tokens] -> [rows, width]
at::Tensor SplitEmbedding(const TensorParallel& tp, const at::Tensor& ids, Parameter& table);

// Gathers all tp ranks' rows, and applies column-parallel projections to them.
// [rows, width] -> [tokens, this rank's outputs]
at::Tensor ColumnLinear(const TensorParallel& tp, const Activation& rows, int64_t tokens,
                        const std::vector<Projection>& projections);

// Applies a row-parallel projection, sums the result over the tp ranks, and adds any bias.
// [tokens, this rank's inputs] -> [rows, outputs]
at::Tensor RowLinear(const TensorParallel& tp, const Activation& x, const Projection& projection);

}  // namespace keel
