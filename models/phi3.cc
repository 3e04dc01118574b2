// Phi-3, Phi-3.5 and Phi-4.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

DecoderSpec ReadPhi3(Options& options) {
  RopeRules rope = {.allows_partial_rotation = true,
                    .original_context = 4096,
                    .longrope_aliases = {"su", "yarn"}};
  DecoderSpec spec =
      ReadCommonKeys(options, "Phi3ForCausalLM",
                     {.max_positions = 4096, .norm_eps = 1e-5, .padding_token = 32000}, rope);
  spec.RotateAllLayers(ReadRotary(options, rope));
  spec.attention.fused_name = "qkv_proj";
  spec.mlp = {.gate = "gate_up_proj", .up = ""};
  ReadWindowOfAllLayers(options, 0, spec);
  for (const char* key : {"resid_pdrop", "embd_pdrop"}) ReadDropout(options, key, spec);
  return spec;
}
KEEL_REGISTER(
    Architecture, "phi3", DecoderOf<ReadPhi3>,
    "The Llama decoder with fused weights, LongRoPE and partial rotation, which Phi-4 also uses");

}  // namespace
}  // namespace keel
