#include "framework/training/optimizer/optimizer_settings.h"

#include "framework/core/registry/named_module.h"

namespace keel {

absl::StatusOr<OptimizerSettings> OptimizerSettings::Read(Config& config) {
  Options options = config.Section("optimizer");
  // The two are alternatives. If the command line gives only one, it wins over the file.
  const bool gives_steps = config.IsOverridden("optimizer.warmup_steps");
  if (gives_steps != config.IsOverridden("optimizer.warmup_fraction"))
    config.Erase(gives_steps ? "optimizer.warmup_fraction" : "optimizer.warmup_steps");
  OptimizerSettings settings;
  KEEL_ASSIGN_OR_RETURN(settings.optimizer, MakeNamed<Optimizer>(options, "name", "adamw"));
  KEEL_ASSIGN_OR_RETURN(settings.rate, LearningRate::Read(options));
  settings.clip_norm = options.NonNegative(
      "clip_norm", 1, "Clips the global gradient norm to this value; 0 turns clipping off");
  settings.max_skipped_steps = options.Int(
      "max_skipped_steps", 5, {.min = 1},
      "A step with a non-finite gradient is skipped, and the run stops after this many in a row");
  settings.offloads = options.Bool(
      "offload", false,
      "Whether to keep the optimizer's state in host memory and run its update on the CPU, which "
      "saves GPU memory");
  KEEL_ASSIGN_OR_RETURN(settings.groups, ReadParameterGroups(config));
  settings.optimizer = WithGroups(settings.optimizer, settings.groups);
  return settings;
}

}  // namespace keel
