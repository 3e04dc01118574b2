// Qwen2 and Qwen2.5.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadQwen2(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(options, "Qwen2ForCausalLM");
  spec.attention.qkv_bias = true;
  ReadQwenWindows(options, spec);
  return spec;
}
KEEL_REGISTER(Architecture, "qwen2", DecoderOf<ReadQwen2>,
              "The Llama decoder with biases in the query, key and value projections");

}  // namespace
}  // namespace keel
