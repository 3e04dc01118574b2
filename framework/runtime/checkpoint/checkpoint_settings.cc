#include "framework/runtime/checkpoint/checkpoint_settings.h"

#include "framework/core/base/text.h"
#include "framework/output/run_folder/identity.h"

namespace keel {

CheckpointSettings CheckpointSettings::Read(Options options) {
  const std::vector<std::string> kinds(kKindsOfChange.begin(), kKindsOfChange.end());
  CheckpointSettings checkpoint = {
      .every = options.Int("every", 0, {.min = 0},
                           "Save a checkpoint every this many steps; 0 saves none periodically. A "
                           "checkpoint is also saved at the end, and when a signal stops the job"),
      .keep = options.Int("keep", 2, {.min = 0},
                          "How many of the newest checkpoints to keep; 0 turns checkpoints off"),
      .keeps_best = options.Bool("keep_best", false,
                                 "Whether to also save and keep a checkpoint of the step with the "
                                 "best evaluation, by trainer.best_metric"),
      .allowed_changes = options.Strings(
          "allow_changes", {},
          "The kinds of change to accept when resuming from a checkpoint: " + ListOf(kinds, "or"))};
  if (checkpoint.keep == 0 && checkpoint.every > 0)
    options.Refuse("keep", "writes no checkpoints, and checkpoint.every asks for them");
  if (checkpoint.keep == 0 && checkpoint.keeps_best)
    options.Refuse("keep", "writes no checkpoints, and checkpoint.keep_best asks for one");
  for (const std::string& change : checkpoint.allowed_changes) {
    if (std::ranges::count(kinds, change) == 0)
      options.Refuse("allow_changes", "may name only " + ListOf(kinds, "and"));
  }
  return checkpoint;
}

}  // namespace keel
