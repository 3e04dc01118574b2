// The dense models of Qwen3.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadQwen3(Options& options) {
  DecoderSpec spec =
      ReadCommonKeysAndRope(options, "Qwen3ForCausalLM", {.sizes = {.head_dim = 128}});
  spec.attention.qk_norm = QkNorm::kEachHead;
  ReadAttentionBias(options, spec);
  ReadQwenWindows(options, spec);
  return spec;
}
KEEL_REGISTER(Architecture, "qwen3", DecoderOf<ReadQwen3>,
              "The Llama decoder with RMSNorm on each query and key head");

}  // namespace
}  // namespace keel
