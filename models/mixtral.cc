// Mixtral.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadMixtral(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(
      options, "MixtralForCausalLM",
      {.sizes = {.key_heads = 8}, .max_positions = 131072, .rope_theta = 1e6, .norm_eps = 1e-5});
  ReadWindowOfAllLayers(options, 0, spec);
  ReadExperts(options, {"num_local_experts", 8, 2, 0.001}, spec);
  spec.experts = {
      .module = "block_sparse_moe", .names = {"w1", "w3", "w2"}, .normalises_weights = true};
  if (options.NonNegative("router_jitter_noise", 0, "Only 0 is supported") > 0)
    options.Refuse("router_jitter_noise", "is not supported, because Keel trains without noise");
  return spec;
}
KEEL_REGISTER(Architecture, "mixtral", DecoderOf<ReadMixtral>,
              "Mistral's decoder with a mixture of experts");

}  // namespace
}  // namespace keel
