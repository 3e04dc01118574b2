// The dense models of Granite 3.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadGranite(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(options, "GraniteForCausalLM");
  ReadAttentionBias(options, spec);
  ReadMlpBias(options, spec);
  spec.embedding_scale =
      options.Positive("embedding_multiplier", 1, "The factor on the token embeddings");
  spec.attention.scale = options.Positive(
      "attention_multiplier", 1, "The factor on attention scores, in place of 1 / sqrt(head_dim)");
  spec.residual_scale =
      options.Positive("residual_multiplier", 1,
                       "The factor on what attention and the MLP add to the residual stream");
  spec.shape.logit_divisor = options.Positive("logits_scaling", 1, "The divisor of the logits");
  return spec;
}
KEEL_REGISTER(
    Architecture, "granite", DecoderOf<ReadGranite>,
    "The Llama decoder with multipliers on its embeddings, attention, residuals and logits");

}  // namespace
}  // namespace keel
