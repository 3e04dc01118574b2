// Llama, whose decoder the other families vary.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadLlama(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(options, "LlamaForCausalLM");
  ReadAttentionBias(options, spec);
  ReadMlpBias(options, spec);
  if (spec.shape.width % spec.shape.query_heads != 0)
    spec.notes.emplace_back(
        "transformers 5 will not load this model: its heads do not divide hidden_size");
  return spec;
}
KEEL_REGISTER(Architecture, "llama", DecoderOf<ReadLlama>,
              "The Llama decoder, which SmolLM2 also uses");

}  // namespace
}  // namespace keel
