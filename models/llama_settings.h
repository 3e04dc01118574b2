// The settings in config.json for Llama and for its variants Mistral, Qwen2 and Qwen3.
#pragma once

#include <optional>

#include "framework/core/config/options.h"
#include "framework/training/architecture/model.h"
#include "models/rotary.h"

namespace keel {

enum class Family : uint8_t { kLlama, kMistral, kQwen2, kQwen3 };

struct LlamaSettings {
  static LlamaSettings Read(Options& options, Family family);

  ModelShape shape;
  Rotary rotary;
  double norm_eps = 0;
  double init_deviation = 0;
  double dropout = 0;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool norms_heads = false;       // Whether RMSNorm precedes RoPE on query and key heads.
  std::optional<int64_t> window;  // The sliding window, if any layer has one.
};

}  // namespace keel
