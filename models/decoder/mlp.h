// The feed-forward half of a decoder layer.
#pragma once

#include <memory>
#include <vector>

#include "models/decoder/spec.h"
#include "parallel/tensor/layers.h"

namespace keel {

class FeedForward {
 public:
  virtual ~FeedForward() = default;

  // [rows, width] -> [rows, width]
  virtual at::Tensor Forward(const Activation& x, const BlockInputs& inputs) const = 0;
};

// The weights of one gated MLP.
struct MlpWeights {
  static MlpWeights Add(const LayerBuilder& add, const std::string& module, const MlpNames& names,
                        int64_t width, int64_t hidden_width, bool bias);

  std::vector<Projection> gate_and_up;
  Projection down;
};

// Returns activation(gate) * up, as the input of a matmul. [tokens, 2 * width] -> [tokens, width]
Activation Gated(const at::Tensor& gate_and_up, GateActivation activation,
                 const BlockInputs& inputs);

std::unique_ptr<FeedForward> AddDenseMlp(const DecoderSpec& spec, const LayerBuilder& add);

}  // namespace keel
