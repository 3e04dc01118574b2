#include "models/llama_settings.h"

#include "models/sizes.h"

namespace keel {
namespace {

// As transformers reads it: a window that is left out is 4,096, and one that is null is none.
std::optional<int64_t> ReadWindow(Options& options, Family family, int64_t layers) {
  if (family == Family::kLlama || options.HasNull("sliding_window")) return std::nullopt;
  if (family != Family::kMistral) {
    if (!options.Bool("use_sliding_window", false, "Whether the later layers have a window"))
      return std::nullopt;
    const int64_t without =
        options.Int("max_window_layers", 28, {.min = 0}, "The layers before those");
    if (without >= layers && !options.Has("layer_types")) return std::nullopt;
  }
  return options.Int("sliding_window", 4096, {.min = 1},
                     "How far back a token attends; no row may be longer");
}

}  // namespace

LlamaSettings LlamaSettings::Read(Options& options, Family family) {
  LlamaSettings settings;
  ModelShape& shape = settings.shape;
  shape.vocabulary = RequiredSize(options, "vocab_size", "Tokens in the vocabulary");
  shape.width = RequiredSize(options, "hidden_size", "The width of the residual stream");
  shape.mlp_width = RequiredSize(options, "intermediate_size", "The width inside each MLP");
  shape.layers = RequiredSize(options, "num_hidden_layers", "Layers");
  shape.query_heads = RequiredSize(options, "num_attention_heads", "Query heads");
  shape.key_heads = options.Int("num_key_value_heads", shape.query_heads, {.min = 1},
                                "Key and value heads; by default one for each query head");
  shape.head_dim =
      options.Int("head_dim", family == Family::kQwen3 ? 128 : shape.width / shape.query_heads,
                  {.min = 2, .max = 65536},
                  "The width of a head; but in Qwen3, by default hidden_size over the query heads");
  if (shape.width % shape.query_heads != 0 && !options.Has("head_dim") &&
      family != Family::kQwen3) {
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
  if (family == Family::kLlama || family == Family::kQwen3) {
    settings.output_bias = options.Bool("attention_bias", false, "Biases in attention");
  }
  settings.qkv_bias = settings.output_bias || family == Family::kQwen2;
  if (family == Family::kLlama)
    settings.mlp_bias = options.Bool("mlp_bias", false, "Biases in the MLP");
  settings.norms_heads = family == Family::kQwen3;
  settings.window = ReadWindow(options, family, shape.layers);
  shape.tied = options.Bool("tie_word_embeddings", false, "The head is the embedding table");
  return settings;
}

}  // namespace keel
