// The keys of config.json for Llama and the families that are options of it.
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
  bool norms_heads = false;       // Each query and key head, before it is rotated.
  std::optional<int64_t> window;  // How far back some layers attend.
};

}  // namespace keel
