// OLMo 2 and OLMo 3.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadOlmoKeys(Options& options, std::string class_name, double rope_theta,
                         RopeRules& rope) {
  DecoderSpec spec =
      ReadCommonKeys(options, std::move(class_name),
                     {.rope_theta = rope_theta, .norm_eps = 1e-5, .padding_token = 1}, rope);
  spec.norms = {"", "post_attention_layernorm", "", "post_feedforward_layernorm"};
  spec.attention.qk_norm = QkNorm::kAllHeads;
  ReadAttentionBias(options, spec);
  return spec;
}

DecoderSpec ReadOlmo2(Options& options) {
  RopeRules rope;
  DecoderSpec spec = ReadOlmoKeys(options, "Olmo2ForCausalLM", 1e4, rope);
  spec.RotateAllLayers(ReadRotary(options, rope));
  return spec;
}
KEEL_REGISTER(Architecture, "olmo2", DecoderOf<ReadOlmo2>,
              "Norms the outputs of attention and the MLP, and all query and key heads together");

// As in transformers 5, a top-level rope_theta applies only to the layers of full attention.
DecoderSpec ReadOlmo3(Options& options) {
  constexpr double kTheta = 5e5;
  RopeRules rope;
  DecoderSpec spec = ReadOlmoKeys(options, "Olmo3ForCausalLM", kTheta, rope);
  ReadWindows(options, 4096, [](int64_t layer) { return (layer + 1) % 4 != 0; }, spec);
  RotateByLayerType(options, rope, /*window_theta_key=*/"", kTheta, spec);
  return spec;
}
KEEL_REGISTER(Architecture, "olmo3", DecoderOf<ReadOlmo3>,
              "OLMo 2's decoder, with a sliding window in three layers of every four");

}  // namespace
}  // namespace keel
