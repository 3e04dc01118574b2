// OLMoE.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadOlmoe(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(
      options, "OlmoeForCausalLM", {.max_positions = 4096, .norm_eps = 1e-5, .padding_token = 1});
  spec.attention.qk_norm = QkNorm::kAllHeads;
  ReadAttentionBias(options, spec);
  spec.attention.clip = ReadNullable(options, "clip_qkv", 0,
                                     "Queries, keys and values are clamped to plus or minus this");
  if (options.Has("sliding_window"))
    options.Refuse("sliding_window", "is not supported for this model_type");
  ReadExperts(options, {"num_experts", 64, 8, 0.01}, spec);
  ReadNormTopkProb(options, spec);
  return spec;
}
KEEL_REGISTER(Architecture, "olmoe", DecoderOf<ReadOlmoe>,
              "A mixture of experts, with RMSNorm on all query and key heads together");

}  // namespace
}  // namespace keel
