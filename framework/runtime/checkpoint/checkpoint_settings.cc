#include "framework/runtime/checkpoint/checkpoint_settings.h"

#include "framework/core/base/text.h"
#include "framework/output/run_folder/identity.h"

namespace keel {

CheckpointSettings CheckpointSettings::Read(Options options) {
  const std::vector<std::string> kinds(kKindsOfChange.begin(), kKindsOfChange.end());
  CheckpointSettings checkpoint = {
      .every =
          options.Int("every", 0, {.min = 0},
                      "Steps between checkpoints; one is also saved at the end and on a signal"),
      .keep = options.Int("keep", 2, {.min = 0}, "How many of the newest are kept; 0 writes none"),
      .allowed_changes = options.Strings(
          "allow_changes", {}, "What may differ from the checkpoint: " + ListOf(kinds, "or"))};
  if (checkpoint.keep == 0 && checkpoint.every > 0)
    options.Refuse("keep", "writes no checkpoints, and checkpoint.every asks for them");
  for (const std::string& change : checkpoint.allowed_changes) {
    if (std::ranges::count(kinds, change) == 0)
      options.Refuse("allow_changes", "may name only " + ListOf(kinds, "and"));
  }
  return checkpoint;
}

}  // namespace keel
