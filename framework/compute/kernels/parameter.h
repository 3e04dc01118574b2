// A model's weight tensor, and how it is sharded over the tensor-parallel ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include "framework/core/base/range.h"

namespace keel {

// Describes the shard of a parameter that this rank's layers use. Gradient synchronisation, the
// gradient norm, loading and saving all rely on this description.
struct ShardSpec {
  // The dimension that is sharded over tp. If it is unset, each tp rank holds the whole parameter
  // and a partial gradient, which must be summed over tp.
  std::optional<int64_t> dim;
  Range range;  // This rank's indices along `dim`.

  // Returns this rank's shard of `whole`, as a view.
  at::Tensor PartOf(const at::Tensor& whole) const {
    return dim ? whole.narrow(*dim, range.begin, range.size()) : whole;
  }
};

// Initial values are drawn from a normal distribution with this mean and standard deviation. With a
// standard deviation of 0, they all equal the mean.
struct Initializer {
  double mean = 0;
  double deviation = 0;
};

class Group;
struct Parameter;

// A LoRA adapter on a linear layer, which adds scale * b @ a to its [outputs, inputs] weight.
struct LoraFactors {
  Parameter* a = nullptr;  // [rank, inputs]
  Parameter* b = nullptr;  // [outputs, rank]
  double scale = 0;
};

// Expert number `index` of the `count` experts in its layer.
struct ExpertId {
  int64_t index = 0;
  int64_t count = 0;
};

struct Parameter {
  std::vector<int64_t> local_shape() const {
    std::vector<int64_t> local = shape;
    if (shard.dim) local[*shard.dim] = shard.range.size();
    return local;
  }
  int64_t local_size() const { return c10::multiply_integers(local_shape()); }
  // Weight decay does not apply to one-dimensional parameters, which are norm weights and biases.
  bool decays() const { return shape.size() > 1; }

  std::string name;            // The tensor's name in Hugging Face's weight files.
  std::vector<int64_t> shape;  // The unsharded shape.
  Initializer initializer;
  ShardSpec shard;

  // The parameter store sets these, and they are valid only while it has the parameter acquired.
  // Autograd tracks neither of them: a kernel's backward pass adds to `grad` directly.
  at::Tensor value;
  at::Tensor grad;

  // Whether this is the weight of a linear layer inside a block. LoRA and Muon apply only to those.
  bool is_linear = false;
  bool is_transposed = false;  // Whether such a weight is stored as [inputs, outputs].

  // The engine sets these two. A frozen matrix has no `grad`, so a kernel must check for that. A
  // frozen vector's `grad` is scratch memory, which nothing reads.
  bool frozen = false;
  std::optional<LoraFactors> lora;

  // A fused weight, such as one for queries, keys and values, is sharded section by section. This
  // rank's shard then joins these ranges along `shard.dim`, and `shard.range` is its place among
  // the ranks' shards laid end to end. For any other parameter this is empty.
  std::vector<Range> shard_pieces;
  // For a weight of one expert in a mixture: the ep rank that holds it follows from this.
  std::optional<ExpertId> expert;
  // For an embedding table: a row that lookups give no gradient, as PyTorch's padding_idx.
  std::optional<int64_t> padding_row;

  // With run.exact = "full", the engine sets this to the tp group. Sums over this weight must then
  // have one order on every layout, and `grad` holds fixed-point sums.
  const Group* ordered_over = nullptr;
};

// A bundle is a set of parameters that are used together, and so are acquired and released
// together.
using Bundle = std::vector<Parameter*>;

}  // namespace keel
