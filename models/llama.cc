// The Llama decoder, which is also that of Mistral, Qwen2 and Qwen3, with the parameter names of
// transformers.

#include <array>

#include <ATen/ATen.h>

#include "framework/compute/kernels/layers.h"
#include "framework/compute/kernels/linear.h"
#include "framework/core/registry/registry.h"
#include "framework/training/architecture/model.h"
#include "models/llama_settings.h"
#include "parallel/tensor/layers.h"

namespace keel {
namespace {

class Embed : public Block {
 public:
  Embed(TensorParallel tp, Parameter& table) : tp_(std::move(tp)), table_(table) {}

  at::Tensor Forward(const at::Tensor& /*hidden*/, const BlockInputs& inputs) const override {
    return SplitEmbedding(tp_, inputs.ids, table_);
  }
  bool backward_reads_values() const override { return false; }

 private:
  TensorParallel tp_;
  Parameter& table_;
};

class Layer : public Block {
 public:
  Layer(const LlamaSettings& settings, const LayerBuilder& add)
      : settings_(settings),
        tp_(add.tp),
        heads_(add.LocalHeads(settings.shape)),
        attention_norm_(add.Norm("input_layernorm", settings.shape.width)),
        mlp_norm_(add.Norm("post_attention_layernorm", settings.shape.width)) {
    const ModelShape& shape = settings.shape;
    const int64_t query_width = shape.query_heads * shape.head_dim;
    const bool bias = settings.qkv_bias;
    qkv_ = {add.Column("self_attn.q_proj", shape.width, query_width, bias),
            add.KeyColumn("self_attn.k_proj", shape, bias),
            add.KeyColumn("self_attn.v_proj", shape, bias)};
    output_ = add.Row("self_attn.o_proj", query_width, shape.width, settings.output_bias);
    if (settings.norms_heads) {
      query_norm_ = &add.Norm("self_attn.q_norm", shape.head_dim);
      key_norm_ = &add.Norm("self_attn.k_norm", shape.head_dim);
    }
    gate_and_up_ = {add.Column("mlp.gate_proj", shape.width, shape.mlp_width, settings.mlp_bias),
                    add.Column("mlp.up_proj", shape.width, shape.mlp_width, settings.mlp_bias)};
    down_ = add.Row("mlp.down_proj", shape.mlp_width, shape.width, settings.mlp_bias);
  }

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    const auto [residual, attention_input] = Normed(hidden, {}, attention_norm_, inputs);
    const auto [attended, mlp_input] =
        Normed(residual, SelfAttention(attention_input, inputs), mlp_norm_, inputs);
    return attended + Mlp(mlp_input, inputs);
  }

 private:
  // Returns hidden + update, and its norm. All are [rows, width].
  std::pair<at::Tensor, Activation> Normed(const at::Tensor& hidden, const at::Tensor& update,
                                           Parameter& weight, const BlockInputs& inputs) const {
    const double eps = settings_.norm_eps;
    const auto [residual, normed] = AddAndRmsNorm(hidden, update, weight, eps);
    if (inputs.recompute != Recompute::kSelective) return {residual, {normed}};
    return {residual, {normed, [&weight, eps, kept = residual.detach()] {
                         return RmsNorm(kept, weight, eps);
                       }}};
  }

  // Applies Qwen3's RMSNorm to each query and key head. `heads` is [tokens, heads, head_dim], with
  // `counts` query, key and value heads in that order, and the result has the same shape.
  at::Tensor WithNormedHeads(const at::Tensor& heads, at::IntArrayRef counts) const {
    if (query_norm_ == nullptr) return heads;
    const auto normed = [&](const at::Tensor& x, Parameter& weight) {
      return RmsNorm(x.flatten(0, 1), weight, settings_.norm_eps).view(x.sizes());
    };
    const std::vector<at::Tensor> qkv = heads.split_with_sizes(counts, 1);
    return at::cat({normed(qkv[0], *query_norm_), normed(qkv[1], *key_norm_), qkv[2]}, 1);
  }

  at::Tensor SelfAttention(const Activation& x, const BlockInputs& inputs) const {
    const int64_t queries = heads_.queries.size();
    const int64_t keys = heads_.keys().size();
    const std::array counts = {queries, keys, keys};
    const at::Tensor heads = ColumnLinear(tp_, x, inputs.ids.size(0), qkv_)
                                 .unflatten(1, {queries + 2 * keys, settings_.shape.head_dim});
    const std::vector<at::Tensor> qkv =
        RotateLeadingHeads(WithNormedHeads(heads, counts), queries + keys,
                           settings_.rotary.At(inputs, heads.scalar_type()))
            .split_with_sizes(counts, 1);
    return RowLinear(tp_, {inputs.attention->Attend({qkv[0], qkv[1], qkv[2]}, heads_).flatten(1)},
                     output_);
  }

  at::Tensor Mlp(const Activation& x, const BlockInputs& inputs) const {
    const bool recompute = inputs.recompute == Recompute::kSelective;
    const at::Tensor gate_and_up = ColumnLinear(tp_, x, inputs.ids.size(0), gate_and_up_);
    return RowLinear(tp_, Activation::Of(SwiGlu, gate_and_up, recompute), down_);
  }

  const LlamaSettings& settings_;
  TensorParallel tp_;
  Heads heads_;
  Parameter& attention_norm_;
  Parameter& mlp_norm_;
  Parameter* query_norm_ = nullptr;
  Parameter* key_norm_ = nullptr;
  std::vector<Projection> qkv_;
  Projection output_;
  std::vector<Projection> gate_and_up_;
  Projection down_;
};

class FinalNorm : public Block {
 public:
  FinalNorm(const LlamaSettings& settings, const LayerBuilder& add)
      : tp_(add.tp), weight_(add.Norm("norm", settings.shape.width)), eps_(settings.norm_eps) {}

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    return tp_.Gather(RmsNorm(hidden, weight_, eps_), inputs.ids.size(0));
  }

 private:
  TensorParallel tp_;
  Parameter& weight_;
  double eps_;
};

template <Family kFamily>
class Llama : public Architecture {
 public:
  explicit Llama(Options& options) : settings_(LlamaSettings::Read(options, kFamily)) {}

  ModelShape shape() const override { return settings_.shape; }
  std::string class_name() const override {
    constexpr std::array kNames = {"Llama", "Mistral", "Qwen2", "Qwen3"};
    return absl::StrCat(kNames[static_cast<size_t>(kFamily)], "ForCausalLM");
  }

  std::optional<LengthLimit> length_limit() const override {
    if (!settings_.window) return std::nullopt;
    return LengthLimit{*settings_.window, "sliding_window, and Keel attends over whole rows"};
  }

  std::optional<std::string> ParameterName(const std::string& stored) const override {
    if (stored.ends_with("rotary_emb.inv_freq")) return std::nullopt;  // Old files carry it.
    return stored;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    if (settings_.dropout > 0) {
      notes.emplace_back("the model asks for attention_dropout, and Keel trains without dropout");
    }
    if (kFamily == Family::kLlama && settings_.shape.width % settings_.shape.query_heads != 0) {
      notes.emplace_back(
          "transformers 5 will not load this model: its heads do not divide hidden_size");
    }
    return notes;
  }

  std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const override {
    return {{"vocab_size", shape.vocabulary},
            {"hidden_size", shape.width},
            {"intermediate_size", shape.mlp_width},
            {"num_hidden_layers", shape.layers},
            {"num_attention_heads", shape.query_heads},
            {"num_key_value_heads", shape.key_heads},
            {"head_dim", shape.head_dim}};
  }

  Model Build(const TensorParallel& tp) const override {
    const ModelShape& shape = settings_.shape;
    Model model;
    const auto under = [&](std::string prefix) {
      return LayerBuilder{model, tp, std::move(prefix), settings_.init_deviation};
    };
    Parameter& table = under("model.").Table("embed_tokens", shape.vocabulary, shape.width);
    model.AddBlock(std::make_unique<Embed>(tp, table));
    for (int64_t i = 0; i < shape.layers; ++i) {
      model.AddBlock(
          std::make_unique<Layer>(settings_, under(absl::StrCat("model.layers.", i, "."))));
    }
    model.AddBlock(std::make_unique<FinalNorm>(settings_, under("model.")));
    model.SetHead(shape.tied ? table : under("").Table("lm_head", shape.vocabulary, shape.width));
    return model;
  }

 private:
  LlamaSettings settings_;
};
KEEL_REGISTER(Architecture, "llama", Llama<Family::kLlama>,
              "The Llama decoder, which SmolLM2 also uses");
KEEL_REGISTER(Architecture, "mistral", Llama<Family::kMistral>,
              "The Llama decoder, for sequences that fit in Mistral's sliding window");
KEEL_REGISTER(Architecture, "qwen2", Llama<Family::kQwen2>,
              "The Llama decoder with biases in the query, key and value projections");
KEEL_REGISTER(Architecture, "qwen3", Llama<Family::kQwen3>,
              "The Llama decoder with RMSNorm on each query and key head");

}  // namespace
}  // namespace keel
