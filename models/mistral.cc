// Mistral.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadMistral(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(options, "MistralForCausalLM");
  ReadWindows(options, 4096, [](int64_t /*layer*/) { return true; }, spec);
  return spec;
}
KEEL_REGISTER(Architecture, "mistral", DecoderOf<ReadMistral>,
              "The Llama decoder with sliding-window attention");

}  // namespace
}  // namespace keel
