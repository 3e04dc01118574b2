// GPT-2, with the parameter names and the transposed weights of transformers.

#include <cmath>

#include <ATen/ATen.h>

#include "framework/compute/kernels/layers.h"
#include "framework/core/registry/registry.h"
#include "framework/training/architecture/model.h"
#include "models/sizes.h"
#include "parallel/tensor/layers.h"

namespace keel {
namespace {

struct Settings {
  explicit Settings(Options& options) {
    shape.vocabulary = RequiredSize(options, "vocab_size", "The size of the vocabulary");
    shape.width = RequiredSize(options, "n_embd", "The width of the residual stream");
    shape.layers = RequiredSize(options, "n_layer", "The number of transformer layers");
    shape.query_heads = shape.key_heads =
        RequiredSize(options, "n_head", "The number of attention heads");
    if (shape.width % shape.query_heads != 0)
      options.Refuse("n_head", absl::StrCat("does not divide n_embd, ", shape.width));
    shape.head_dim = shape.width / shape.query_heads;
    shape.mlp_width = options.Int("n_inner", 4 * shape.width, {.min = 1},
                                  "The hidden width of each MLP; by default 4 x n_embd");
    shape.mlp_matrices = 2;
    shape.has_exact_layers = true;
    shape.tied = options.Bool("tie_word_embeddings", true,
                              "Shares one weight between the output head and the token embedding");
    positions = options.Int("n_positions", 1024, {.min = 1},
                            "The number of learned positions; no sequence may be longer");
    exact_gelu = options.Choice("activation_function", {"gelu_new", "gelu_pytorch_tanh", "gelu"},
                                "The MLP's activation: gelu is exact, and gelu_new and "
                                "gelu_pytorch_tanh both mean its tanh approximation") == "gelu";
    norm_eps = options.Positive("layer_norm_epsilon", 1e-5,
                                "The epsilon that LayerNorm adds to the variance");
    init_deviation = options.NonNegative("initializer_range", 0.02,
                                         "The standard deviation of randomly initialised weights");
    for (const char* key : {"attn_pdrop", "embd_pdrop", "resid_pdrop"}) {
      if (options.Fraction(key, 0, "Accepted but ignored, because Keel trains without dropout") > 0)
        dropouts.emplace_back(key);
    }
    for (const auto& [key, usual] : {std::pair{"scale_attn_weights", true},
                                     {"scale_attn_by_inverse_layer_idx", false},
                                     {"add_cross_attention", false}}) {
      if (options.Bool(key, usual, "Only the default value is supported") != usual)
        options.Refuse(key, "is not supported");
    }
  }

  ModelShape shape;
  int64_t positions;
  bool exact_gelu;
  double norm_eps;
  double init_deviation;
  std::vector<std::string> dropouts;
};

class Embed : public Block {
 public:
  Embed(const Settings& settings, const LayerBuilder& add)
      : tp_(add.tp),
        tokens_(add.Table("wte", settings.shape.vocabulary, settings.shape.width)),
        positions_(add.Table("wpe", settings.positions, settings.shape.width)) {}

  at::Tensor Forward(const at::Tensor& /*hidden*/, const BlockInputs& inputs) const override {
    const at::Tensor embedded = SplitEmbedding(tp_, inputs.ids, tokens_);
    return embedded + SplitEmbedding(tp_, inputs.positions, positions_);
  }
  bool backward_reads_values() const override { return false; }

  Parameter& table() const { return tokens_; }

 private:
  TensorParallel tp_;
  Parameter& tokens_;
  Parameter& positions_;
};

// LayerNorm, followed by a gather of the tp ranks' rows. [rows, width] -> [tokens, width]
class Norm : public Block {
 public:
  Norm(const Settings& settings, const LayerBuilder& add, std::string_view name)
      : tp_(add.tp),
        weight_(add.Norm(name, settings.shape.width)),
        bias_(add.NormBias(name, settings.shape.width)),
        eps_(settings.norm_eps) {}

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    return tp_.Gather(Apply(hidden), inputs.ids.size(0));
  }

  // Applies the norm, and then the column-parallel `projections` to its result.
  at::Tensor Project(const at::Tensor& hidden, const std::vector<Projection>& projections,
                     const BlockInputs& inputs) const {
    const Activation normed = Activation::Of(std::bind_front(&Norm::Apply, this), hidden,
                                             inputs.recompute == Recompute::kSelective);
    return ColumnLinear(tp_, normed, inputs.ids.size(0), projections);
  }

 private:
  at::Tensor Apply(const at::Tensor& x) const { return LayerNorm(x, weight_, bias_, eps_); }

  TensorParallel tp_;
  Parameter& weight_;
  Parameter& bias_;
  double eps_;
};

class Layer : public Block {
 public:
  Layer(const Settings& settings, const LayerBuilder& add)
      : settings_(settings),
        tp_(add.tp),
        heads_(add.LocalHeads(settings.shape)),
        attention_norm_(settings, add, "ln_1"),
        mlp_norm_(settings, add, "ln_2") {
    const ModelShape& shape = settings.shape;
    // As in the paper, the projections into the residual stream are initialised smaller in a deeper
    // model.
    LayerBuilder residual = add;
    residual.deviation /= std::sqrt(2 * shape.layers);
    qkv_ = add.JoinedQkv("attn.c_attn", shape, /*bias=*/true);
    output_ = residual.Row("attn.c_proj", shape.width, shape.width, /*bias=*/true);
    up_ = add.Column("mlp.c_fc", shape.width, shape.mlp_width, /*bias=*/true);
    down_ = residual.Row("mlp.c_proj", shape.mlp_width, shape.width, /*bias=*/true);
  }

  at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const override {
    const std::vector<at::Tensor> qkv =
        attention_norm_.Project(hidden, qkv_, inputs)
            .unflatten(1, {3, heads_.queries.size(), settings_.shape.head_dim})
            .unbind(1);
    const at::Tensor heads = inputs.attention->Attend({qkv[0], qkv[1], qkv[2]}, heads_);
    const at::Tensor attended = hidden + RowLinear(tp_, {heads.flatten(1)}, output_);

    const auto gelu = [this](const at::Tensor& x) {
      return Gelu(x, /*uses_tanh=*/!settings_.exact_gelu);
    };
    const at::Tensor wide = mlp_norm_.Project(attended, {up_}, inputs);
    return attended +
           RowLinear(tp_, Activation::Of(gelu, wide, inputs.recompute == Recompute::kSelective),
                     down_);
  }

 private:
  const Settings& settings_;
  TensorParallel tp_;
  Heads heads_;
  Norm attention_norm_;
  Norm mlp_norm_;
  std::vector<Projection> qkv_;
  Projection output_;
  Projection up_;
  Projection down_;
};

class Gpt2 : public Architecture {
 public:
  explicit Gpt2(Options& options) : settings_(options) {}

  ModelShape shape() const override { return settings_.shape; }
  std::string class_name() const override { return "GPT2LMHeadModel"; }

  std::vector<std::string> notes() const override {
    if (settings_.dropouts.empty()) return {};
    return {"the model asks for " + ListOf(settings_.dropouts, "and") +
            ", and Keel trains without dropout"};
  }

  std::optional<LengthLimit> length_limit() const override {
    return LengthLimit{settings_.positions, "n_positions"};
  }

  // The original GPT-2 weight files lack the "transformer." prefix, and hold each layer's causal
  // mask as a buffer.
  std::optional<std::string> ParameterName(const std::string& stored) const override {
    if (stored.ends_with(".attn.bias") || stored.ends_with(".attn.masked_bias"))
      return std::nullopt;
    const bool bare = stored.starts_with("h.") || stored.starts_with("wte.") ||
                      stored.starts_with("wpe.") || stored.starts_with("ln_f.");
    return bare ? "transformer." + stored : stored;
  }

  std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const override {
    return {{"vocab_size", shape.vocabulary},
            {"n_embd", shape.query_heads * shape.head_dim},
            {"n_inner", shape.mlp_width},
            {"n_layer", shape.layers},
            {"n_head", shape.query_heads}};
  }

  Model Build(const TensorParallel& tp) const override {
    const ModelShape& shape = settings_.shape;
    Model model;
    const auto under = [&](std::string prefix) {
      return LayerBuilder{model, tp, std::move(prefix), settings_.init_deviation,
                          /*transposed=*/true};
    };
    auto embed = std::make_unique<Embed>(settings_, under("transformer."));
    Parameter& table = embed->table();
    model.AddBlock(std::move(embed));
    for (int64_t i = 0; i < shape.layers; ++i) {
      model.AddBlock(
          std::make_unique<Layer>(settings_, under(absl::StrCat("transformer.h.", i, "."))));
    }
    model.AddBlock(std::make_unique<Norm>(settings_, under("transformer."), "ln_f"));
    model.SetHead(shape.tied ? table : under("").Table("lm_head", shape.vocabulary, shape.width));
    return model;
  }

 private:
  Settings settings_;
};
KEEL_REGISTER(Architecture, "gpt2", Gpt2, "GPT-2: learned positions, LayerNorm and GELU");

}  // namespace
}  // namespace keel
