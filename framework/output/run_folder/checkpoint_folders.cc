#include "framework/output/run_folder/checkpoint_folders.h"

#include <algorithm>
#include <functional>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

namespace keel {

fs::path CheckpointsOfRun(const fs::path& run) { return run / "checkpoints"; }

fs::path CheckpointFolder(const fs::path& run, int64_t step) {
  return CheckpointsOfRun(run) / absl::StrFormat("step-%06d", step);
}

std::vector<int64_t> ListCheckpoints(const fs::path& run) {
  std::vector<int64_t> steps;
  if (!IsFolder(CheckpointsOfRun(run))) return steps;
  for (const fs::directory_entry& entry : fs::directory_iterator(CheckpointsOfRun(run))) {
    int64_t step = 0;
    if (absl::SimpleAtoi(absl::StripPrefix(entry.path().filename().native(), "step-"), &step) &&
        entry.path() == CheckpointFolder(run, step)) {
      steps.push_back(step);
    }
  }
  std::ranges::sort(steps, std::greater());
  return steps;
}

fs::path PartialCheckpoint(const fs::path& run, int64_t step) {
  return CheckpointFolder(run, step).concat(".partial");
}

absl::Status PublishCheckpoint(const fs::path& run, int64_t step, int64_t keep, int64_t spared) {
  const fs::path partial = PartialCheckpoint(run, step);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(partial)) {
    if (entry.is_directory()) KEEL_RETURN_IF_ERROR(SyncFolder(entry));
  }
  KEEL_RETURN_IF_ERROR(SyncFolder(partial));
  KEEL_RETURN_IF_ERROR(Rename(partial, CheckpointFolder(run, step)));
  KEEL_RETURN_IF_ERROR(SyncFolder(CheckpointsOfRun(run)));
  KEEL_RETURN_IF_ERROR(SyncFolder(run));

  // Rename an old checkpoint before removing it, so that a half-removed one is never loaded.
  for (std::vector<int64_t> steps = ListCheckpoints(run); std::ssize(steps) > keep;
       steps.pop_back()) {
    if (steps.back() == spared) continue;
    const fs::path leaving = PartialCheckpoint(run, steps.back());
    KEEL_RETURN_IF_ERROR(Rename(CheckpointFolder(run, steps.back()), leaving));
    std::error_code left_for_the_next_start;
    fs::remove_all(leaving, left_for_the_next_start);
  }
  return absl::OkStatus();
}

}  // namespace keel
