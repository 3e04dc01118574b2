#include "models/llama_settings.h"

#include <algorithm>
#include <string>
#include <vector>

#include "models/sizes.h"

namespace keel {
namespace {

// As in transformers, layer_types decides if it is given, and max_window_layers otherwise.
bool AnyLayerHasWindow(Options& options, Family family, int64_t layers) {
  const int64_t full_layers =
      family == Family::kMistral
          ? 0
          : options.Int(
                "max_window_layers", 28, {.min = 0},
                "How many of the first layers use full attention when use_sliding_window is true");
  if (!options.Has("layer_types")) return full_layers < layers;
  const std::vector<std::string> types = options.Strings(
      "layer_types", {}, "Each layer's kind of attention: full_attention or sliding_attention");
  return std::ranges::any_of(types,
                             [](const std::string& type) { return type != "full_attention"; });
}

// Reads the sliding window as transformers does: a missing sliding_window means 4,096, and a null
// one means that there is no window.
std::optional<int64_t> ReadWindow(Options& options, Family family, int64_t layers) {
  if (family == Family::kLlama || options.HasNull("sliding_window")) return std::nullopt;
  if (family != Family::kMistral &&
      !options.Bool(
          "use_sliding_window", false,
          "Whether the layers after the first max_window_layers use sliding-window attention")) {
    return std::nullopt;
  }
  const bool used = AnyLayerHasWindow(options, family, layers);
  const int64_t window =
      options.Int("sliding_window", 4096, {.min = used ? 1 : 0},
                  "The attention window in tokens. Keel always uses full attention, so no "
                  "sequence may be longer if any layer has a window");
  return used ? std::optional(window) : std::nullopt;
}

constexpr int64_t kWidestHead = 65536;

}  // namespace

LlamaSettings LlamaSettings::Read(Options& options, Family family) {
  LlamaSettings settings;
  ModelShape& shape = settings.shape;
  shape.vocabulary = RequiredSize(options, "vocab_size", "The size of the vocabulary");
  shape.width = RequiredSize(options, "hidden_size", "The width of the residual stream");
  shape.mlp_width = RequiredSize(options, "intermediate_size", "The hidden width of each MLP");
  shape.layers = RequiredSize(options, "num_hidden_layers", "The number of transformer layers");
  shape.query_heads = RequiredSize(options, "num_attention_heads", "The number of query heads");
  shape.key_heads =
      options.Int("num_key_value_heads", shape.query_heads, {.min = 1},
                  "The number of key and value heads; by default num_attention_heads");
  shape.head_dim =
      options.Int("head_dim", family == Family::kQwen3 ? 128 : shape.width / shape.query_heads,
                  {.min = 2, .max = kWidestHead},
                  "The width of an attention head; by default hidden_size / num_attention_heads, "
                  "or 128 for qwen3");
  if (shape.width % shape.query_heads != 0 && !options.Has("head_dim") &&
      family != Family::kQwen3) {
    options.Refuse("num_attention_heads",
                   absl::StrCat("does not divide hidden_size, ", shape.width));
  }
  if (shape.head_dim > kWidestHead) {  // Only the default can be.
    options.Refuse("hidden_size", absl::StrCat("makes each attention head ", shape.head_dim,
                                               " wide, and the limit is ", kWidestHead,
                                               "; raise num_attention_heads, or set head_dim"));
  }
  if (shape.query_heads % shape.key_heads != 0) {
    options.Refuse("num_key_value_heads",
                   absl::StrCat("does not divide the ", shape.query_heads, " query heads"));
  }
  if (shape.head_dim == 0 || shape.head_dim % 2 != 0) {
    options.Refuse("head_dim", absl::StrCat("must be even and positive, and is ", shape.head_dim));
  }
  const int64_t max_positions =
      options.Int("max_position_embeddings", 2048, {.min = 1},
                  "The model's nominal context length, which Keel does not enforce");
  settings.rotary = Rotary(options, shape.head_dim, max_positions);
  options.Choice("hidden_act", {"silu", "swish"},
                 "The MLP's activation; silu and swish are the same function");
  settings.norm_eps =
      options.Positive("rms_norm_eps", 1e-6, "The epsilon that RMSNorm adds to the mean square");
  settings.init_deviation = options.NonNegative(
      "initializer_range", 0.02, "The standard deviation of randomly initialised weights");
  settings.dropout = options.Fraction("attention_dropout", 0,
                                      "Accepted but ignored, because Keel trains without dropout");
  if (family == Family::kLlama || family == Family::kQwen3) {
    settings.output_bias = options.Bool(
        "attention_bias", false, "Adds biases to the query, key, value and output projections");
  }
  settings.qkv_bias = settings.output_bias || family == Family::kQwen2;
  if (family == Family::kLlama)
    settings.mlp_bias = options.Bool("mlp_bias", false, "Adds biases to the MLP's projections");
  settings.norms_heads = family == Family::kQwen3;
  settings.window = ReadWindow(options, family, shape.layers);
  shape.tied = options.Bool("tie_word_embeddings", false,
                            "Shares one weight between the output head and the token embedding");
  return settings;
}

}  // namespace keel
