#include "framework/training/optimizer/optimizer_settings.h"

#include "framework/core/registry/named_module.h"

namespace keel {

absl::StatusOr<OptimizerSettings> OptimizerSettings::Read(Options options) {
  OptimizerSettings settings;
  KEEL_ASSIGN_OR_RETURN(settings.optimizer, MakeNamed<Optimizer>(options, "name", "adamw"));
  KEEL_ASSIGN_OR_RETURN(settings.rate, LearningRate::Read(options));
  settings.clip_norm = options.NonNegative(
      "clip_norm", 1, "Clips the global gradient norm to this value; 0 turns clipping off");
  settings.max_skipped_steps = options.Int(
      "max_skipped_steps", 5, {.min = 1},
      "A step with a non-finite gradient is skipped, and the run stops after this many in a row");
  return settings;
}

}  // namespace keel
