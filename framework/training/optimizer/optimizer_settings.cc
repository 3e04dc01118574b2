#include "framework/training/optimizer/optimizer_settings.h"

#include "framework/core/registry/named_module.h"

namespace keel {

absl::StatusOr<OptimizerSettings> OptimizerSettings::Read(Options options) {
  OptimizerSettings settings;
  KEEL_ASSIGN_OR_RETURN(settings.optimizer, MakeNamed<Optimizer>(options, "name", "adamw"));
  KEEL_ASSIGN_OR_RETURN(settings.rate, LearningRate::Read(options));
  settings.clip_norm =
      options.NonNegative("clip_norm", 1, "The largest norm of the whole gradient; 0 for any");
  settings.max_skipped_steps =
      options.Int("max_skipped_steps", 5, {.min = 1},
                  "This many steps in a row whose gradient is not finite end the run");
  return settings;
}

}  // namespace keel
