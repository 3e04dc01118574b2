// Reads the rotary position embedding that a Hugging Face config asks for.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/core/config/options.h"
#include "models/decoder/rotary.h"

namespace keel {

// What a family's transformers code makes of the RoPE keys.
struct RopeRules {
  int64_t head_dim = 0;
  int64_t max_positions = 0;
  double theta = 10000;                  // The default.
  std::string theta_key = "rope_theta";  // The top-level key for theta, if there is one.
  // If set, `rope_parameters` has one table for each kind of layer, and this names the one to read.
  std::string layer_type;
  // Whether the older table `rope_scaling` applies to these layers.
  bool reads_rope_scaling = true;
  bool allows_partial_rotation = false;
  int64_t original_context = 0;  // If above 0, the default of original_max_position_embeddings.
  std::vector<std::string> longrope_aliases;  // Other names of a rope_type that mean longrope.
};

// Reads `rope_theta` with `rope_scaling`, or their newer spelling `rope_parameters`.
std::shared_ptr<const Rotary> ReadRotary(Options& model, const RopeRules& rules);

}  // namespace keel
