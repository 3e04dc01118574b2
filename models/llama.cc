// The Llama decoder, with the parameter names of transformers.

#include <ATen/ATen.h>

#include "framework/kernels/layers.h"
#include "framework/kernels/linear.h"
#include "framework/model/model.h"
#include "framework/registry/registry.h"
#include "models/rotary.h"
#include "parallel/tensor/layers.h"

namespace keel {
namespace {

struct Settings {
  ModelShape shape;
  Rotary rotary;
  double norm_eps = 0;
  double init_deviation = 0;
  double dropout = 0;
  bool attention_bias = false;
  bool mlp_bias = false;
};

Settings ReadSettings(Options& options) {
  const auto required = [&](std::string_view key, std::string_view help) {
    if (!options.Has(key)) options.Refuse(key, "is missing");
    return options.Int(key, 1, {.min = 1, .max = int64_t{1} << 24},
                       absl::StrCat(help, " (required)"));
  };
  Settings settings;
  ModelShape& shape = settings.shape;
  shape.vocabulary = required("vocab_size", "Tokens in the vocabulary");
  shape.width = required("hidden_size", "The width of the residual stream");
  shape.mlp_width = required("intermediate_size", "The width inside each MLP");
  shape.layers = required("num_hidden_layers", "Layers");
  shape.query_heads = required("num_attention_heads", "Query heads");
  shape.key_heads = options.Int("num_key_value_heads", shape.query_heads, {.min = 1},
                                "Key and value heads; by default one for each query head");
  shape.head_dim =
      options.Int("head_dim", shape.width / shape.query_heads, {.min = 2, .max = 65536},
                  "The width of a head; by default hidden_size over the query heads");
  if (shape.width % shape.query_heads != 0 && !options.Has("head_dim")) {
    options.Refuse("num_attention_heads",
                   absl::StrCat("does not divide hidden_size, ", shape.width));
  }
  if (shape.query_heads % shape.key_heads != 0) {
    options.Refuse("num_key_value_heads",
                   absl::StrCat("does not divide the ", shape.query_heads, " query heads"));
  }
  if (shape.head_dim == 0 || shape.head_dim % 2 != 0) {
    options.Refuse("head_dim", absl::StrCat("must be even and positive, and is ", shape.head_dim));
  }
  const int64_t max_positions = options.Int("max_position_embeddings", 2048, {.min = 1},
                                            "The context that config.json states; no limit here");
  settings.rotary = Rotary(options, shape.head_dim, max_positions);
  options.Choice("hidden_act", {"silu", "swish"}, "The activation; both names are one function");
  settings.norm_eps = options.Positive("rms_norm_eps", 1e-6, "Added to a norm's mean square");
  settings.init_deviation =
      options.NonNegative("initializer_range", 0.02, "The standard deviation of new weights");
  settings.dropout = options.Fraction("attention_dropout", 0, "Never applied");
  settings.attention_bias = options.Bool("attention_bias", false, "Biases in attention");
  settings.mlp_bias = options.Bool("mlp_bias", false, "Biases in the MLP");
  shape.tied = options.Bool("tie_word_embeddings", false, "The head is the embedding table");
  return settings;
}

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
  Layer(const Settings& settings, const LayerBuilder& add)
      : settings_(settings),
        tp_(add.tp),
        heads_(add.LocalHeads(settings.shape)),
        attention_norm_(add.Norm("input_layernorm", settings.shape.width)),
        mlp_norm_(add.Norm("post_attention_layernorm", settings.shape.width)) {
    const ModelShape& shape = settings.shape;
    const int64_t query_width = shape.query_heads * shape.head_dim;
    const bool bias = settings.attention_bias;
    qkv_ = {add.Column("self_attn.q_proj", shape.width, query_width, bias),
            add.KeyColumn("self_attn.k_proj", shape, bias),
            add.KeyColumn("self_attn.v_proj", shape, bias)};
    output_ = add.Row("self_attn.o_proj", query_width, shape.width, bias);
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

  at::Tensor SelfAttention(const Activation& x, const BlockInputs& inputs) const {
    const int64_t queries = heads_.queries.size();
    const int64_t keys = heads_.keys().size();
    const std::vector<at::Tensor> qk_and_v =
        Linear(x, qkv_)
            .unflatten(1, {queries + 2 * keys, settings_.shape.head_dim})
            .split_with_sizes({queries + keys, keys}, 1);
    const std::vector<at::Tensor> q_and_k =
        Rotate(qk_and_v[0], settings_.rotary.At(inputs.positions, x.value.scalar_type()))
            .split_with_sizes({queries, keys}, 1);
    // As a view, the values would keep the unrotated queries and keys alive.
    const Qkv qkv = {q_and_k[0], q_and_k[1], qk_and_v[1].contiguous()};
    return RowLinear(tp_, {inputs.attention->Attend(qkv, heads_).flatten(1)}, output_);
  }

  at::Tensor Mlp(const Activation& x, const BlockInputs& inputs) const {
    const bool recompute = inputs.recompute == Recompute::kSelective;
    return RowLinear(tp_, Activation::Of(SwiGlu, Linear(x, gate_and_up_), recompute), down_);
  }

  const Settings& settings_;
  TensorParallel tp_;
  Heads heads_;
  Parameter& attention_norm_;
  Parameter& mlp_norm_;
  std::vector<Projection> qkv_;
  Projection output_;
  std::vector<Projection> gate_and_up_;
  Projection down_;
};

class FinalNorm : public Block {
 public:
  FinalNorm(const Settings& settings, const LayerBuilder& add)
      : tp_(add.tp), weight_(add.Norm("norm", settings.shape.width)), eps_(settings.norm_eps) {}

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    return tp_.Gather(RmsNorm(hidden, weight_, eps_), inputs.ids.size(0));
  }

 private:
  TensorParallel tp_;
  Parameter& weight_;
  double eps_;
};

class Llama : public Architecture {
 public:
  explicit Llama(Options& options) : settings_(ReadSettings(options)) {}

  ModelShape shape() const override { return settings_.shape; }
  std::string class_name() const override { return "LlamaForCausalLM"; }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    if (settings_.dropout > 0) {
      notes.emplace_back("the model asks for attention_dropout, and Keel trains without dropout");
    }
    if (settings_.shape.width % settings_.shape.query_heads != 0) {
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
  Settings settings_;
};
KEEL_REGISTER(Architecture, "llama", Llama, "The Llama decoder; SmolLM2 is one");

}  // namespace
}  // namespace keel
