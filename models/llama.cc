// The Llama decoder, which is also that of Mistral, Qwen2 and Qwen3, with the parameter names of
// transformers.

#include <array>

#include <ATen/ATen.h>

#include "framework/kernels/layers.h"
#include "framework/kernels/linear.h"
#include "framework/model/model.h"
#include "framework/registry/registry.h"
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
    const at::Tensor attended =
        hidden + SelfAttention(Normed(hidden, attention_norm_, inputs), inputs);
    return attended + Mlp(Normed(attended, mlp_norm_, inputs), inputs);
  }

 private:
  // [rows, width] -> [tokens, width]
  Activation Normed(const at::Tensor& hidden, Parameter& weight, const BlockInputs& inputs) const {
    const auto norm = [this, &weight, tokens = inputs.ids.size(0)](const at::Tensor& x) {
      return tp_.Gather(RmsNorm(x, weight, settings_.norm_eps), tokens);
    };
    return Activation::Of(norm, hidden, inputs.recompute == Recompute::kSelective);
  }

  // [tokens, query heads and then key heads, head_dim] -> the same
  at::Tensor WithNormedHeads(const at::Tensor& heads) const {
    if (query_norm_ == nullptr) return heads;
    const auto normed = [&](const at::Tensor& x, Parameter& weight) {
      return RmsNorm(x.flatten(0, 1), weight, settings_.norm_eps).view(x.sizes());
    };
    const int64_t queries = heads_.queries.size();
    return at::cat({normed(heads.slice(1, 0, queries), *query_norm_),
                    normed(heads.slice(1, queries), *key_norm_)},
                   1);
  }

  at::Tensor SelfAttention(const Activation& x, const BlockInputs& inputs) const {
    const int64_t queries = heads_.queries.size();
    const int64_t keys = heads_.keys().size();
    const std::vector<at::Tensor> qk_and_v =
        Linear(x, qkv_)
            .unflatten(1, {queries + 2 * keys, settings_.shape.head_dim})
            .split_with_sizes({queries + keys, keys}, 1);
    const std::vector<at::Tensor> q_and_k =
        Rotate(WithNormedHeads(qk_and_v[0]), settings_.rotary.At(inputs, x.value.scalar_type()))
            .split_with_sizes({queries, keys}, 1);
    // As a view, the values would keep the unrotated queries and keys alive.
    const Qkv qkv = {q_and_k[0], q_and_k[1], qk_and_v[1].contiguous()};
    return RowLinear(tp_, {inputs.attention->Attend(qkv, heads_).flatten(1)}, output_);
  }

  at::Tensor Mlp(const Activation& x, const BlockInputs& inputs) const {
    const bool recompute = inputs.recompute == Recompute::kSelective;
    return RowLinear(tp_, Activation::Of(SwiGlu, Linear(x, gate_and_up_), recompute), down_);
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
KEEL_REGISTER(Architecture, "llama", Llama<Family::kLlama>, "The Llama decoder; SmolLM2 is one");
KEEL_REGISTER(Architecture, "mistral", Llama<Family::kMistral>, "Llama, on rows within a window");
KEEL_REGISTER(Architecture, "qwen2", Llama<Family::kQwen2>,
              "Llama, with biased queries, keys and values");
KEEL_REGISTER(Architecture, "qwen3", Llama<Family::kQwen3>,
              "Llama, with normed query and key heads");

}  // namespace
}  // namespace keel
