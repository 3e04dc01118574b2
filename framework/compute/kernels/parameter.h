// A weight tensor of a model, and how it is spread over the ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include "framework/core/base/range.h"

namespace keel {

// The part of a parameter that this rank's layers use. Gradient synchronisation, the norm, loading
// and saving all read this one description.
struct ShardSpec {
  // The dimension that is split over tp. With none, each tp rank has all of the parameter and a
  // share of its gradient.
  std::optional<int64_t> dim;
  Range range;  // Along `dim`.

  // This rank's part of `whole`, as a view.
  at::Tensor PartOf(const at::Tensor& whole) const {
    return dim ? whole.narrow(*dim, range.begin, range.size()) : whole;
  }
};

// Initial values are drawn from a normal distribution; with no deviation they are constant.
struct Initializer {
  double mean = 0;
  double deviation = 0;
};

struct Parameter {
  std::vector<int64_t> local_shape() const {
    std::vector<int64_t> local = shape;
    if (shard.dim) local[*shard.dim] = shard.range.size();
    return local;
  }
  int64_t local_size() const { return c10::multiply_integers(local_shape()); }
  // Norm weights and biases are the vectors, and never decay.
  bool decays() const { return shape.size() > 1; }

  std::string name;            // As in Hugging Face's weight files.
  std::vector<int64_t> shape;  // Of the whole.
  Initializer initializer;
  ShardSpec shard;

  // The parameter store sets these, and they are valid only while it has the parameter acquired.
  // Neither is tracked by autograd: a kernel's backward pass adds to `grad` itself.
  at::Tensor value;
  at::Tensor grad;
};

// Parameters that are used, and so acquired and released, together.
using Bundle = std::vector<Parameter*>;

}  // namespace keel
