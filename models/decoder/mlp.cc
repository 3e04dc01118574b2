#include "models/decoder/mlp.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/layers.h"

namespace keel {
namespace {

class DenseMlp : public FeedForward {
 public:
  DenseMlp(const DecoderSpec& spec, const LayerBuilder& add)
      : tp_(add.tp),
        activation_(spec.activation),
        weights_(MlpWeights::Add(add, "mlp", spec.mlp, spec.shape.width, spec.shape.mlp_width,
                                 spec.mlp_bias)) {}

  at::Tensor Forward(const Activation& x, const BlockInputs& inputs) const override {
    const at::Tensor gate_and_up = ColumnLinear(tp_, x, inputs.ids.size(0), weights_.gate_and_up);
    return RowLinear(tp_, Gated(gate_and_up, activation_, inputs), weights_.down);
  }

 private:
  TensorParallel tp_;
  GateActivation activation_;
  MlpWeights weights_;
};

}  // namespace

MlpWeights MlpWeights::Add(const LayerBuilder& add, const std::string& module,
                           const MlpNames& names, int64_t width, int64_t hidden_width, bool bias) {
  const std::string prefix = module + ".";
  MlpWeights weights;
  if (names.up.empty()) {
    weights.gate_and_up = {
        add.FusedColumn(prefix + names.gate, width, {hidden_width, hidden_width}, bias)};
  } else {
    weights.gate_and_up = {add.Column(prefix + names.gate, width, hidden_width, bias),
                           add.Column(prefix + names.up, width, hidden_width, bias)};
  }
  weights.down = add.Row(prefix + names.down, hidden_width, width, bias);
  return weights;
}

Activation Gated(const at::Tensor& gate_and_up, GateActivation activation,
                 const BlockInputs& inputs) {
  const auto gated = [activation](const at::Tensor& x) {
    if (activation == GateActivation::kSilu) return SwiGlu(x);
    const std::vector<at::Tensor> halves = x.split_with_sizes({x.size(1) / 2, x.size(1) / 2}, 1);
    return Gelu(halves[0], activation == GateActivation::kGeluTanh) * halves[1];
  };
  return Activation::Of(gated, gate_and_up, inputs.recompute == Recompute::kSelective);
}

std::unique_ptr<FeedForward> AddDenseMlp(const DecoderSpec& spec, const LayerBuilder& add) {
  return std::make_unique<DenseMlp>(spec, add);
}

}  // namespace keel
