#include "models/decoder/decoder.h"

#include <ATen/ATen.h>

#include "models/decoder/mixture.h"
#include "models/decoder/self_attention.h"

namespace keel {
namespace {

class ScaledEmbedding : public Block {
 public:
  ScaledEmbedding(TensorParallel tp, Parameter& table, double scale)
      : tp_(std::move(tp)), table_(table), scale_(scale) {}

  // As in transformers, the scale is rounded to the type of the activations.
  at::Tensor Forward(const at::Tensor& /*hidden*/, const BlockInputs& inputs) const override {
    at::Tensor rows = SplitEmbedding(tp_, inputs.ids, table_);
    if (scale_ == 1) return rows;
    return rows * at::scalar_tensor(scale_, rows.scalar_type()).item();
  }
  bool backward_reads_values() const override { return false; }

 private:
  TensorParallel tp_;
  Parameter& table_;
  double scale_;
};

class DecoderLayer : public Block {
 public:
  DecoderLayer(const DecoderSpec& spec, int64_t index, const LayerBuilder& add)
      : residual_scale_(spec.residual_scale),
        before_attention_(spec, add, spec.norms.before_attention, spec.shape.width),
        after_attention_(spec, add, spec.norms.after_attention, spec.shape.width),
        before_mlp_(spec, add, spec.norms.before_mlp, spec.shape.width),
        after_mlp_(spec, add, spec.norms.after_mlp, spec.shape.width),
        attention_(spec, spec.layers[index], add),
        mlp_(spec.layers[index].has_experts ? AddMixture(spec, index, add)
                                            : AddDenseMlp(spec, add)) {}

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    const auto [residual, attention_input] = before_attention_.AddAndApply(hidden, {}, inputs);
    const at::Tensor update =
        Scaled(after_attention_.Apply(attention_.Forward(attention_input, inputs)));
    const auto [attended, mlp_input] = before_mlp_.AddAndApply(residual, update, inputs);
    return attended + Scaled(after_mlp_.Apply(mlp_->Forward(mlp_input, inputs)));
  }

 private:
  at::Tensor Scaled(const at::Tensor& update) const {
    return residual_scale_ == 1 ? update : update * residual_scale_;
  }

  double residual_scale_;
  DecoderNorm before_attention_;
  DecoderNorm after_attention_;
  DecoderNorm before_mlp_;
  DecoderNorm after_mlp_;
  SelfAttention attention_;
  std::unique_ptr<FeedForward> mlp_;
};

class FinalNorm : public Block {
 public:
  FinalNorm(const DecoderSpec& spec, const LayerBuilder& add)
      : tp_(add.tp), norm_(spec, add, "norm", spec.shape.width) {}

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    return tp_.Gather(norm_.Apply(hidden), inputs.ids.size(0));
  }

 private:
  TensorParallel tp_;
  DecoderNorm norm_;
};

}  // namespace

DecoderArchitecture::DecoderArchitecture(DecoderSpec spec) : spec_(std::move(spec)) {
  ModelShape& shape = spec_.shape;
  shape.has_exact_layers = true;
  shape.caps_attention = spec_.attention.soft_cap > 0;
  for (const auto& [window, rotary, has_experts] : spec_.layers) {
    shape.window_layers += window > 0 ? 1 : 0;
    shape.window = std::max(shape.window, window);
    shape.expert_layers += has_experts ? 1 : 0;
    if (rotary) shape.length_switch = std::max(shape.length_switch, rotary->length_switch);
  }
}

std::map<std::string, int64_t> DecoderArchitecture::OptionsFor(const ModelShape& shape) const {
  const ModelShape& own = spec_.shape;
  // These RoPE settings suit only one width of head.
  const bool keeps_head_dim = std::ranges::any_of(spec_.layers, [&](const LayerSpec& layer) {
    return layer.rotary &&
           (layer.rotary->length_switch > 0 || layer.rotary->rotated_dims() < own.head_dim);
  });
  std::map<std::string, int64_t> options = {
      {"vocab_size", shape.vocabulary},
      {"hidden_size", shape.width},
      {"intermediate_size", shape.mlp_width},
      {"num_hidden_layers", shape.layers},
      {"num_attention_heads", shape.query_heads},
      {"num_key_value_heads", shape.key_heads},
      {"head_dim", keeps_head_dim ? own.head_dim : shape.head_dim}};
  if (own.window > 0) options["sliding_window"] = shape.window;
  if (own.length_switch > 0) options["original_max_position_embeddings"] = shape.length_switch;
  if (!spec_.experts.width_key.empty()) options[spec_.experts.width_key] = shape.expert_width;
  return options;
}

Model DecoderArchitecture::Build(const TensorParallel& tp) const {
  const ModelShape& shape = spec_.shape;
  Model model;
  const auto under = [&](std::string prefix) {
    return LayerBuilder{model, tp, std::move(prefix), spec_.init_deviation};
  };
  Parameter& table = under("model.").Table("embed_tokens", shape.vocabulary, shape.width);
  table.padding_row = spec_.padding_token;
  model.AddBlock(std::make_unique<ScaledEmbedding>(tp, table, spec_.embedding_scale));
  for (int64_t i = 0; i < shape.layers; ++i)
    model.AddBlock(
        std::make_unique<DecoderLayer>(spec_, i, under(absl::StrCat("model.layers.", i, "."))));
  model.AddBlock(std::make_unique<FinalNorm>(spec_, under("model.")));
  model.SetHead(shape.tied ? table : under("").Table("lm_head", shape.vocabulary, shape.width));
  return model;
}

}  // namespace keel
