// The mixtures of experts of Qwen3.

#include <algorithm>

#include "models/decoder/decoder.h"
#include "models/sizes.h"

namespace keel {
namespace {

DecoderSpec ReadQwen3Moe(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(options, "Qwen3MoeForCausalLM",
                                           {.sizes = {.key_heads = 4}, .max_positions = 32768});
  spec.attention.qk_norm = QkNorm::kEachHead;
  ReadAttentionBias(options, spec);
  if (options.Bool("use_sliding_window", false,
                   "Whether every layer uses sliding-window attention"))
    ReadWindowOfAllLayers(options, 4096, spec);

  ReadExperts(options, {"num_experts", 128, 8, 0.001}, spec);
  ReadNormTopkProb(options, spec);
  spec.experts.width_key = "moe_intermediate_size";
  spec.shape.expert_width =
      options.Int(spec.experts.width_key, 768, {.min = 1, .max = kLargestSize},
                  "The hidden width of each expert");
  const int64_t step = options.Int("decoder_sparse_step", 1, {.min = 1},
                                   "Only the last layer of every this many has experts");
  const std::vector<int64_t> dense = options.Ints(
      "mlp_only_layers", {}, "The layers that have a dense MLP in any case, counted from 0");
  for (int64_t i = 0; i < spec.shape.layers; ++i)
    spec.layers[i].has_experts = (i + 1) % step == 0 && std::ranges::count(dense, i) == 0;
  return spec;
}
KEEL_REGISTER(Architecture, "qwen3_moe", DecoderOf<ReadQwen3Moe>,
              "Qwen3's decoder with a mixture of experts");

}  // namespace
}  // namespace keel
