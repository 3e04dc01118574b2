#include "models/decoder/common_keys.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "models/sizes.h"

namespace keel {
namespace {

constexpr int64_t kWidestHead = 65536;
constexpr int64_t kMostLayers = 65536;
constexpr int64_t kMostExperts = 65536;

ModelShape ReadSizes(Options& options, const ModelShape& usual) {
  const auto size = [&](std::string_view key, int64_t fallback, std::string_view help) {
    return fallback == 0 ? RequiredSize(options, key, help)
                         : options.Int(key, fallback, {.min = 1, .max = kLargestSize}, help);
  };
  ModelShape shape;
  shape.vocabulary = size("vocab_size", usual.vocabulary, "The size of the vocabulary");
  shape.width = size("hidden_size", usual.width, "The width of the residual stream");
  shape.mlp_width = size("intermediate_size", usual.mlp_width, "The hidden width of each MLP");
  shape.layers = size("num_hidden_layers", usual.layers, "The number of transformer layers");
  if (shape.layers > kMostLayers) {
    options.Refuse("num_hidden_layers", absl::StrCat("must be at most ", kMostLayers));
    shape.layers = 1;
  }
  shape.query_heads = size("num_attention_heads", usual.query_heads, "The number of query heads");
  shape.key_heads = options.Int(
      "num_key_value_heads", usual.key_heads > 0 ? usual.key_heads : shape.query_heads, {.min = 1},
      absl::StrCat("The number of key and value heads",
                   usual.key_heads > 0 ? "" : "; by default num_attention_heads"));
  shape.head_dim = options.Int(
      "head_dim", usual.head_dim > 0 ? usual.head_dim : shape.width / shape.query_heads,
      {.min = 2, .max = kWidestHead},
      absl::StrCat("The width of an attention head",
                   usual.head_dim > 0 ? "" : "; by default hidden_size / num_attention_heads"));
  if (shape.width % shape.query_heads != 0 && !options.Has("head_dim") && usual.head_dim == 0) {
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
  return shape;
}

GateActivation ReadActivation(Options& options, const FamilyDefaults& defaults) {
  const std::string name =
      options.Choice(defaults.activation_key, defaults.activations,
                     "The activation of the MLP's gate. swish is another name for silu, and "
                     "gelu_pytorch_tanh and gelu_new both mean the tanh approximation of gelu");
  if (!name.starts_with("gelu")) return GateActivation::kSilu;
  return name == "gelu" ? GateActivation::kGelu : GateActivation::kGeluTanh;
}

// As in PyTorch, a negative id counts from the end of the vocabulary.
std::optional<int64_t> ReadPaddingToken(Options& options, const FamilyDefaults& defaults,
                                        int64_t vocabulary) {
  constexpr std::string_view kKey = "pad_token_id";
  const int64_t usual = defaults.padding_token.value_or(vocabulary);
  if (!options.Has(kKey) && (usual >= vocabulary || options.HasNull(kKey))) return std::nullopt;
  const int64_t id = options.Int(
      kKey, usual, {.min = -vocabulary},
      "A token whose embedding gets no gradient where it is an input, as in transformers");
  return id < 0 ? id + vocabulary : id;
}

// Returns whether each layer is one of sliding attention.
std::vector<bool> ReadLayerTypes(Options& options, int64_t layers,
                                 const std::function<bool(int64_t)>& usually_slides) {
  std::vector<bool> slides;
  if (!options.Has("layer_types")) {
    for (int64_t layer = 0; layer < layers; ++layer) slides.push_back(usually_slides(layer));
    return slides;
  }
  for (const std::string& type :
       options.Strings("layer_types", {}, "Each layer's kind of attention")) {
    slides.push_back(type == "sliding_attention");
    if (!slides.back() && type != "full_attention")
      options.Refuse("layer_types", "may list only full_attention and sliding_attention");
  }
  if (std::ssize(slides) < layers && std::ranges::count(slides, true) > 0)
    options.Refuse("layer_types",
                   absl::StrCat("must have an entry for each of the ", layers, " layers"));
  slides.resize(layers);
  return slides;
}

}  // namespace

DecoderSpec ReadCommonKeys(Options& options, std::string class_name, const FamilyDefaults& defaults,
                           RopeRules& rope) {
  DecoderSpec spec = {.class_name = std::move(class_name),
                      .shape = ReadSizes(options, defaults.sizes)};
  spec.layers.resize(spec.shape.layers);
  rope.head_dim = std::min(spec.shape.head_dim, kWidestHead);
  rope.theta = defaults.rope_theta;
  rope.max_positions =
      options.Int("max_position_embeddings", defaults.max_positions, {.min = 1},
                  "The model's nominal context length, which Keel does not enforce");
  spec.activation = ReadActivation(options, defaults);
  spec.norm_eps = options.Positive("rms_norm_eps", defaults.norm_eps,
                                   "The epsilon that RMSNorm adds to the mean square");
  spec.init_deviation = options.NonNegative(
      "initializer_range", 0.02, "The standard deviation of randomly initialised weights");
  ReadDropout(options, "attention_dropout", spec);
  spec.padding_token = ReadPaddingToken(options, defaults, spec.shape.vocabulary);
  spec.shape.tied =
      options.Bool("tie_word_embeddings", defaults.sizes.tied,
                   "Shares one weight between the output head and the token embedding");
  return spec;
}

DecoderSpec ReadCommonKeysAndRope(Options& options, std::string class_name,
                                  const FamilyDefaults& defaults) {
  RopeRules rope;
  DecoderSpec spec = ReadCommonKeys(options, std::move(class_name), defaults, rope);
  spec.RotateAllLayers(ReadRotary(options, rope));
  return spec;
}

void ReadAttentionBias(Options& options, DecoderSpec& spec) {
  spec.attention.qkv_bias = spec.attention.output_bias = options.Bool(
      "attention_bias", false, "Adds biases to the query, key, value and output projections");
}

void ReadMlpBias(Options& options, DecoderSpec& spec) {
  spec.mlp_bias = options.Bool("mlp_bias", false, "Adds biases to the MLP's projections");
}

void ReadDropout(Options& options, std::string_view key, DecoderSpec& spec) {
  if (options.Fraction(key, 0, "Accepted but ignored, because Keel trains without dropout") > 0)
    spec.notes.push_back(
        absl::StrCat("the model asks for ", key, ", and Keel trains without dropout"));
}

double ReadNullable(Options& options, std::string_view key, double fallback,
                    std::string_view help) {
  if (options.HasNull(key) || (fallback == 0 && !options.Has(key))) return 0;
  return options.Positive(key, fallback, help);
}

void ReadWindows(Options& options, int64_t usual_window,
                 const std::function<bool(int64_t layer)>& usually_slides, DecoderSpec& spec) {
  constexpr std::string_view kKey = "sliding_window";
  if (options.HasNull(kKey) || (usual_window == 0 && !options.Has(kKey))) return;
  const std::vector<bool> slides = ReadLayerTypes(options, spec.shape.layers, usually_slides);
  const int64_t window =
      options.Int(kKey, usual_window, {.min = std::ranges::count(slides, true) > 0 ? 1 : 0},
                  "How many of the latest tokens a query sees in a layer of sliding attention");
  for (size_t i = 0; i < slides.size(); ++i) spec.layers[i].window = slides[i] ? window : 0;
}

void ReadWindowOfAllLayers(Options& options, int64_t usual_window, DecoderSpec& spec) {
  ReadWindows(options, usual_window, [](int64_t /*layer*/) { return true; }, spec);
  if (options.Has("layer_types") && options.Has("sliding_window") &&
      std::ranges::count(spec.layers, 0, &LayerSpec::window) > 0)
    options.Refuse("layer_types",
                   "is not supported, because this model_type has its window in every layer");
}

void ReadQwenWindows(Options& options, DecoderSpec& spec) {
  if (options.HasNull("sliding_window") ||
      !options.Bool(
          "use_sliding_window", false,
          "Whether the layers after the first max_window_layers use sliding-window attention"))
    return;
  const int64_t full_layers = options.Int(
      "max_window_layers", 28, {.min = 0},
      "How many of the first layers use full attention when use_sliding_window is true");
  ReadWindows(options, 4096, [&](int64_t layer) { return layer >= full_layers; }, spec);
}

void RotateByLayerType(Options& options, const RopeRules& rope, const std::string& window_theta_key,
                       double usual_window_theta, DecoderSpec& spec) {
  RopeRules full = rope;
  full.layer_type = "full_attention";
  RopeRules sliding = rope;
  sliding.layer_type = "sliding_attention";
  sliding.theta = usual_window_theta;
  sliding.theta_key = window_theta_key;
  sliding.reads_rope_scaling = false;
  if (options.HasNull("sliding_window"))
    options.Refuse("sliding_window", "cannot be null for this model_type");
  if (options.Has("rope_parameters") && options.Has("rope_scaling"))
    options.Refuse("rope_scaling", "cannot be given beside rope_parameters for this model_type");
  const std::array rotaries = {ReadRotary(options, full), ReadRotary(options, sliding)};
  if (rotaries[0]->length_switch > 0 || rotaries[1]->length_switch > 0)
    options.Refuse(options.Has("rope_scaling") ? "rope_scaling" : "rope_parameters",
                   "cannot ask for longrope for this model_type");
  for (LayerSpec& layer : spec.layers) layer.rotary = rotaries[layer.window > 0 ? 1 : 0];
}

void ReadExperts(Options& options, const ExpertDefaults& defaults, DecoderSpec& spec) {
  std::string key = defaults.count_key;
  for (const char* other : {"num_experts", "num_local_experts"}) {
    if (!options.Has(key) && options.Has(other)) key = other;
  }
  ModelShape& shape = spec.shape;
  shape.experts = options.Int(key, defaults.experts, {.min = 1, .max = kMostExperts},
                              "The number of experts in a layer");
  shape.active_experts = options.Int("num_experts_per_tok", defaults.active_experts, {.min = 1},
                                     "The number of experts to which each token is sent");
  if (shape.active_experts > shape.experts)
    options.Refuse("num_experts_per_tok",
                   absl::StrCat("must be at most the number of experts, ", shape.experts));
  shape.expert_width = shape.mlp_width;
  shape.balance_coefficient = options.NonNegative(
      "router_aux_loss_coef", defaults.balance_coefficient, "The default of balance.coefficient");
  for (LayerSpec& layer : spec.layers) layer.has_experts = true;
}

void ReadNormTopkProb(Options& options, DecoderSpec& spec) {
  spec.experts.normalises_weights = options.Bool(
      "norm_topk_prob", false, "Whether the weights of a token's experts are scaled to sum to 1");
}

}  // namespace keel
