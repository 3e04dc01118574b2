// The attention half of a decoder layer.
#pragma once

#include <vector>

#include "models/decoder/norm.h"

namespace keel {

class SelfAttention {
 public:
  SelfAttention(const DecoderSpec& spec, const LayerSpec& layer, const LayerBuilder& add);

  // [rows, width] -> [rows, width]
  at::Tensor Forward(const Activation& x, const BlockInputs& inputs) const;

 private:
  // `heads` is [tokens, heads, head_dim], with `counts` query, key and value heads in that order,
  // and the result has the same shape.
  at::Tensor WithNormedHeads(const at::Tensor& heads, at::IntArrayRef counts) const;

  const DecoderSpec& spec_;
  const LayerSpec& layer_;
  TensorParallel tp_;
  Heads heads_;
  std::vector<Projection> qkv_;
  Projection output_;
  DecoderNorm query_norm_;
  DecoderNorm key_norm_;
};

}  // namespace keel
