// Reads the keys of config.json that several families share, as transformers reads them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "framework/core/config/options.h"
#include "models/decoder/rope_keys.h"
#include "models/decoder/spec.h"

namespace keel {

// A family's defaults, for the keys that a config.json leaves out.
struct FamilyDefaults {
  // A size of 0 is required, except for key_heads and head_dim, which then follow from the others.
  ModelShape sizes;
  int64_t max_positions = 2048;
  double rope_theta = 10000;
  double norm_eps = 1e-6;
  std::optional<int64_t> padding_token;
  std::string activation_key = "hidden_act";
  std::vector<std::string> activations = {"silu", "swish"};  // The first is the default.
};

// Reads the keys that every family has, apart from RoPE's. The result has full attention, without
// rotation, in every layer. `rope` receives the rules with which ReadRotary goes on.
DecoderSpec ReadCommonKeys(Options& options, std::string class_name, const FamilyDefaults& defaults,
                           RopeRules& rope);

// Like ReadCommonKeys, for a family that rotates all layers alike.
DecoderSpec ReadCommonKeysAndRope(Options& options, std::string class_name,
                                  const FamilyDefaults& defaults = {});

void ReadAttentionBias(Options& options, DecoderSpec& spec);
void ReadMlpBias(Options& options, DecoderSpec& spec);
// Adds a note if the dropout of this name is above 0.
void ReadDropout(Options& options, std::string_view key, DecoderSpec& spec);

// Reads a positive number that may be null, and returns 0 for that. So does a fallback of 0.
double ReadNullable(Options& options, std::string_view key, double fallback, std::string_view help);

// Gives `sliding_window` to the layers that `layer_types` names or, without that key, to those for
// which `usually_slides` holds. A missing sliding_window means `usual_window`, and a null one or a
// usual one of 0 means that there is none.
void ReadWindows(Options& options, int64_t usual_window,
                 const std::function<bool(int64_t layer)>& usually_slides, DecoderSpec& spec);

// Like ReadWindows, for a family that has the window in every layer, and no layer_types.
void ReadWindowOfAllLayers(Options& options, int64_t usual_window, DecoderSpec& spec);

// Reads use_sliding_window and max_window_layers, and the windows if they are in use.
void ReadQwenWindows(Options& options, DecoderSpec& spec);

// Rotates the layers with a window and those without one each by their own RoPE settings. In the
// older spelling, rope_scaling applies only to full attention, and the windows' theta is under
// `window_theta_key`, if that is not empty.
void RotateByLayerType(Options& options, const RopeRules& rope, const std::string& window_theta_key,
                       double usual_window_theta, DecoderSpec& spec);

// A family's defaults for its mixture of experts.
struct ExpertDefaults {
  std::string count_key;  // Of transformers' two names for the number of experts, the usual one.
  int64_t experts = 0;
  int64_t active_experts = 0;
  double balance_coefficient = 0;
};

// Gives every layer experts as wide as the MLP that they replace.
void ReadExperts(Options& options, const ExpertDefaults& defaults, DecoderSpec& spec);
void ReadNormTopkProb(Options& options, DecoderSpec& spec);

}  // namespace keel
