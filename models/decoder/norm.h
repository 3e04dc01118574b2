// The RMSNorms of a decoder.
#pragma once

#include <string_view>
#include <utility>

#include "models/decoder/spec.h"
#include "parallel/tensor/layers.h"

namespace keel {

// One norm with its weight. A norm with an empty name has no weight, and changes nothing.
class DecoderNorm {
 public:
  DecoderNorm(const DecoderSpec& spec, const LayerBuilder& add, std::string_view name,
              int64_t width);

  // [rows, width] -> [rows, width]
  at::Tensor Apply(const at::Tensor& x) const;

  // Returns hidden + update, and its norm as the input of a matmul. `update` may be undefined.
  std::pair<at::Tensor, Activation> AddAndApply(const at::Tensor& hidden, const at::Tensor& update,
                                                const BlockInputs& inputs) const;

  // Applies the norm to all heads of each token together, of which this rank of `tp` has `heads`.
  // Of the ranks that have a head, exactly one must have it in `counted`. [tokens, heads, head_dim]
  // -> [tokens, heads, head_dim]
  at::Tensor ApplyAcrossHeads(const at::Tensor& x, Range heads, Range counted,
                              const Group& tp) const;

 private:
  const DecoderSpec& spec_;
  Parameter* weight_ = nullptr;
};

}  // namespace keel
