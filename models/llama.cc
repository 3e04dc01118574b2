// The Llama decoder, with the parameter names of transformers.

#include <ATen/ATen.h>

#include "framework/kernels/layers.h"
#include "framework/kernels/linear.h"
#include "framework/model/model.h"
#include "framework/registry/registry.h"
#include "models/rotary.h"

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
  bool tied = false;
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
  settings.tied = options.Bool("tie_word_embeddings", false, "The head is the embedding table");
  return settings;
}

// Declares the parameters under one name prefix.
struct Builder {
  Parameter& Norm(std::string_view name) const {
    return model.AddParameter({.name = absl::StrCat(prefix, name, ".weight"),
                               .shape = {settings.shape.width},
                               .initializer = {.mean = 1}});
  }
  Parameter& Matrix(std::string_view name, int64_t rows, int64_t columns) const {
    return model.AddParameter({.name = absl::StrCat(prefix, name, ".weight"),
                               .shape = {rows, columns},
                               .initializer = {.deviation = settings.init_deviation}});
  }
  Projection Project(std::string_view name, int64_t inputs, int64_t outputs, bool bias) const {
    Projection projection = {.weight = &Matrix(name, outputs, inputs)};
    if (bias) {
      projection.bias =
          &model.AddParameter({.name = absl::StrCat(prefix, name, ".bias"), .shape = {outputs}});
    }
    return projection;
  }

  Model& model;
  const Settings& settings;
  std::string prefix;
};

class Embed : public Block {
 public:
  explicit Embed(Parameter& table) : table_(table) {}

  at::Tensor Forward(const at::Tensor& /*hidden*/, const BlockInputs& inputs) const override {
    return Embedding(inputs.ids, table_);
  }

 private:
  Parameter& table_;
};

class Layer : public Block {
 public:
  explicit Layer(const Builder& add)
      : settings_(add.settings),
        attention_norm_(add.Norm("input_layernorm")),
        mlp_norm_(add.Norm("post_attention_layernorm")) {
    const ModelShape& shape = settings_.shape;
    const int64_t query_width = shape.query_heads * shape.head_dim;
    const int64_t key_width = shape.key_heads * shape.head_dim;
    const bool bias = settings_.attention_bias;
    heads_ = {{0, shape.query_heads}, shape.query_heads / shape.key_heads};
    qkv_ = {add.Project("self_attn.q_proj", shape.width, query_width, bias),
            add.Project("self_attn.k_proj", shape.width, key_width, bias),
            add.Project("self_attn.v_proj", shape.width, key_width, bias)};
    output_ = add.Project("self_attn.o_proj", query_width, shape.width, bias);
    gate_and_up_ = {add.Project("mlp.gate_proj", shape.width, shape.mlp_width, settings_.mlp_bias),
                    add.Project("mlp.up_proj", shape.width, shape.mlp_width, settings_.mlp_bias)};
    down_ = add.Project("mlp.down_proj", shape.mlp_width, shape.width, settings_.mlp_bias);
  }

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    const at::Tensor attended =
        hidden + SelfAttention(RmsNorm(hidden, attention_norm_, settings_.norm_eps), inputs);
    return attended + Mlp(RmsNorm(attended, mlp_norm_, settings_.norm_eps));
  }

 private:
  at::Tensor SelfAttention(const at::Tensor& x, const BlockInputs& inputs) const {
    const int64_t queries = heads_.queries.size();
    const int64_t keys = heads_.keys().size();
    const std::vector<at::Tensor> qk_and_v =
        Linear(x, qkv_)
            .unflatten(1, {queries + 2 * keys, settings_.shape.head_dim})
            .split_with_sizes({queries + keys, keys}, 1);
    const std::vector<at::Tensor> q_and_k =
        Rotate(qk_and_v[0], settings_.rotary.At(inputs.positions, x.scalar_type()))
            .split_with_sizes({queries, keys}, 1);
    // As a view, the values would keep the unrotated queries and keys alive.
    const Qkv qkv = {q_and_k[0], q_and_k[1], qk_and_v[1].contiguous()};
    return Linear(inputs.attention->Attend(qkv, heads_).flatten(1), {output_});
  }

  at::Tensor Mlp(const at::Tensor& x) const {
    return Linear(SwiGlu(Linear(x, gate_and_up_)), {down_});
  }

  const Settings& settings_;
  Parameter& attention_norm_;
  Parameter& mlp_norm_;
  Heads heads_;
  std::vector<Projection> qkv_;
  Projection output_;
  std::vector<Projection> gate_and_up_;
  Projection down_;
};

class FinalNorm : public Block {
 public:
  explicit FinalNorm(const Builder& add) : weight_(add.Norm("norm")), eps_(add.settings.norm_eps) {}

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& /*inputs*/) const override {
    return RmsNorm(hidden, weight_, eps_);
  }

 private:
  Parameter& weight_;
  double eps_;
};

class Llama : public Architecture {
 public:
  explicit Llama(Options& options) : settings_(ReadSettings(options)) {}

  ModelShape shape() const override { return settings_.shape; }
  std::string class_name() const override { return "LlamaForCausalLM"; }

  std::vector<std::string> notes() const override {
    if (settings_.dropout == 0) return {};
    return {"the model asks for attention_dropout, and Keel trains without dropout"};
  }

  Model Build(const Group& /*tp*/) const override {
    const ModelShape& shape = settings_.shape;
    Model model;
    const auto under = [&](std::string prefix) {
      return Builder{model, settings_, std::move(prefix)};
    };
    Parameter& table = under("model.").Matrix("embed_tokens", shape.vocabulary, shape.width);
    model.AddBlock(std::make_unique<Embed>(table));
    for (int64_t i = 0; i < shape.layers; ++i) {
      model.AddBlock(std::make_unique<Layer>(under(absl::StrCat("model.layers.", i, "."))));
    }
    model.AddBlock(std::make_unique<FinalNorm>(under("model.")));
    model.SetHead(settings_.tied ? table
                                 : under("").Matrix("lm_head", shape.vocabulary, shape.width));
    return model;
  }

 private:
  Settings settings_;
};
KEEL_REGISTER(Architecture, "llama", Llama, "The Llama decoder; SmolLM2 is one");

}  // namespace
}  // namespace keel
