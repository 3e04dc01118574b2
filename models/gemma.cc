// Gemma 2 and Gemma 3.

#include <cmath>

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/training/architecture/scalar_head.h"
#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadGemmaKeys(Options& options, std::string class_name, FamilyDefaults defaults,
                          RopeRules& rope) {
  defaults.sizes = {.vocabulary = defaults.sizes.vocabulary,
                    .width = 2304,
                    .mlp_width = 9216,
                    .layers = 26,
                    .query_heads = 8,
                    .key_heads = 4,
                    .head_dim = 256,
                    .tied = true};
  defaults.padding_token = 0;
  defaults.activation_key = "hidden_activation";
  defaults.activations = {"gelu_pytorch_tanh", "gelu_new", "gelu"};
  DecoderSpec spec = ReadCommonKeys(options, std::move(class_name), defaults, rope);
  spec.norms = {"input_layernorm", "post_attention_layernorm", "pre_feedforward_layernorm",
                "post_feedforward_layernorm"};
  spec.norms_add_one = true;
  spec.embedding_scale = std::sqrt(spec.shape.width);
  ReadAttentionBias(options, spec);
  spec.attention.scale =
      1 / std::sqrt(options.Int("query_pre_attn_scalar", 256, {.min = 1},
                                "Attention scores are divided by the square root of this"));
  if (options.Bool("use_bidirectional_attention", false, "Only false is supported"))
    options.Refuse("use_bidirectional_attention",
                   "is not supported, because Keel's attention is always causal");
  return spec;
}

double ReadLogitCap(Options& options, double usual) {
  return ReadNullable(options, "final_logit_softcapping", usual,
                      "Each logit x becomes this times tanh(x / this)");
}

DecoderSpec ReadGemma2(Options& options) {
  RopeRules rope;
  DecoderSpec spec = ReadGemmaKeys(options, "Gemma2ForCausalLM",
                                   {.sizes = {.vocabulary = 256000}, .max_positions = 8192}, rope);
  spec.RotateAllLayers(ReadRotary(options, rope));
  ReadWindows(options, 4096, [](int64_t layer) { return layer % 2 == 0; }, spec);
  spec.attention.soft_cap =
      ReadNullable(options, "attn_logit_softcapping", 50,
                   "Each attention score x becomes this times tanh(x / this)");
  spec.shape.logit_cap = ReadLogitCap(options, 30);
  return spec;
}
KEEL_REGISTER(
    Architecture, "gemma2", DecoderOf<ReadGemma2>,
    "Four norms in each layer, GELU, soft caps, and a sliding window in every other layer");

DecoderSpec ReadGemma3Text(Options& options) {
  RopeRules rope;
  DecoderSpec spec = ReadGemmaKeys(
      options, "Gemma3ForCausalLM",
      {.sizes = {.vocabulary = 262208}, .max_positions = 131072, .rope_theta = 1e6}, rope);
  spec.attention.qk_norm = QkNorm::kEachHead;
  const int64_t period = options.Int("sliding_window_pattern", 6, {.min = 1},
                                     "The last layer of every this many has full attention");
  ReadWindows(options, 4096, [&](int64_t layer) { return (layer + 1) % period != 0; }, spec);
  RotateByLayerType(options, rope, "rope_local_base_freq", 1e4, spec);
  if (options.Has("attn_logit_softcapping"))
    options.Refuse("attn_logit_softcapping",
                   "is not supported, because transformers ignores it in Gemma 3");
  spec.shape.logit_cap = ReadLogitCap(options, 0);
  // These are the names in a multimodal folder, in transformers' two layouts.
  spec.stored_prefixes = {{"language_model.", ""}, {"model.language_model.", "model."}};
  for (const std::string module : {"vision_tower.", "multi_modal_projector."})
    spec.stored_prefixes[module] = spec.stored_prefixes["model." + module] = std::nullopt;
  return spec;
}
KEEL_REGISTER(
    Architecture, "gemma3_text", DecoderOf<ReadGemma3Text>,
    "Gemma 2's decoder with RMSNorm on each query and key head, and more sliding windows");

class Gemma3 : public DecoderArchitecture {
 public:
  explicit Gemma3(Options& options) : DecoderArchitecture(ReadTextConfig(options)) {}

  // The outer config has the last word on the special tokens and the tied head.
  std::optional<std::string> TextModelConfig(const std::string& config_json) const override {
    const Json whole = Json::parse(config_json);
    Json text = whole.at("text_config");
    text["model_type"] = "gemma3_text";
    const bool is_classifier =
        absl::StrContains(whole.value("architectures", Json()).dump(), kClassifierSuffix);
    text["architectures"] = {is_classifier ? absl::StrCat("Gemma3Text", kClassifierSuffix)
                                           : class_name()};
    for (const char* key : {"bos_token_id", "eos_token_id", "tie_word_embeddings"}) {
      if (!whole.value(key, Json()).is_null()) text[key] = whole[key];
    }
    return text.dump();
  }

 private:
  static DecoderSpec ReadTextConfig(Options& options) {
    if (!options.Has("model_type")) options.Refuse("name", "is only for a folder; use gemma3_text");
    if (!options.Has("text_config.hidden_size"))
      options.Refuse("text_config.hidden_size", "is missing");
    Options text = options.Table("text_config");
    return ReadGemma3Text(text);
  }
};
KEEL_REGISTER(Architecture, "gemma3", Gemma3,
              "A multimodal Gemma 3 folder, of which Keel loads the language model as gemma3_text");

}  // namespace
}  // namespace keel
