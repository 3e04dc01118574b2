// SmolLM3.

#include "models/decoder/decoder.h"

namespace keel {
namespace {

// Despite its name, no_rope_layers has 1 for a layer that rotates.
std::vector<int64_t> ReadRotatedLayers(Options& options, int64_t layers) {
  const int64_t interval = options.Int("no_rope_layer_interval", 4, {.min = 1},
                                       "The last layer of every this many has no rotation");
  std::vector<int64_t> rotates;
  if (options.Has("no_rope_layers")) {
    rotates =
        options.Ints("no_rope_layers", {.max = 1}, "For each layer, 1 if it rotates and 0 if not");
    if (std::ssize(rotates) < layers)
      options.Refuse("no_rope_layers", "must have an entry for each layer");
  }
  while (std::ssize(rotates) < layers) rotates.push_back((std::ssize(rotates) + 1) % interval);
  rotates.resize(layers);
  return rotates;
}

DecoderSpec ReadSmolLm3(Options& options) {
  DecoderSpec spec = ReadCommonKeysAndRope(options, "SmolLM3ForCausalLM",
                                           {.sizes = {.key_heads = 4, .tied = true},
                                            .max_positions = 32768,
                                            .rope_theta = 2e6,
                                            .padding_token = 128004});
  ReadAttentionBias(options, spec);
  ReadMlpBias(options, spec);
  const std::vector<int64_t> rotates = ReadRotatedLayers(options, spec.shape.layers);
  for (size_t i = 0; i < rotates.size(); ++i) {
    if (rotates[i] == 0) spec.layers[i].rotary = nullptr;
  }
  const bool slides =
      options.Bool("use_sliding_window", false,
                   "Whether the layers without rotation use sliding-window attention");
  ReadWindows(options, 0, [&](int64_t layer) { return slides && rotates[layer] == 0; }, spec);
  return spec;
}
KEEL_REGISTER(Architecture, "smollm3", DecoderOf<ReadSmolLm3>,
              "The Llama decoder, with no rotation in some layers");

}  // namespace
}  // namespace keel
