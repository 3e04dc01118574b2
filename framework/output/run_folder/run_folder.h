// The folder in which a run keeps its results. docs/runs.md gives the format.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

inline constexpr std::string_view kConfigFile = "config.toml";
inline constexpr std::string_view kSkippedFile = "skipped.jsonl";
inline constexpr std::string_view kTrainerStateFile = "trainer_state.safetensors";

// The right to write a run folder, held until destruction.
class RunLock {
 public:
  // Makes the folder if there is none. Refuses one that another job is using, or whose files a run
  // would replace without having written them.
  static absl::StatusOr<RunLock> Take(const fs::path& run);

  // False on a file system without locks, where nothing keeps a second job out.
  bool is_enforced() const { return is_enforced_; }

 private:
  absl::Status Lock(const fs::path& run, Descriptor file);

  std::vector<Descriptor> locks_;
  bool is_enforced_ = true;
};

bool IsRunFolder(const fs::path& path);

// Whether `run` is a run folder that this release can read.
absl::Status CheckRunFormat(const fs::path& run);

// Where a run's final model belongs.
fs::path ModelFolderOfRun(const fs::path& run);

// The step that the final model is of, which is noted just before it is written. 0 if unknown.
int64_t StepOfFinalModel(const fs::path& run);
absl::Status NoteStepOfFinalModel(const fs::path& run, int64_t step);

// That folder, once it is known that `run` is a finished run that this release can read.
absl::StatusOr<fs::path> FinishedModelOfRun(const fs::path& run);

// Has `fill` write a folder, which then appears at `path` in one step.
absl::Status PublishFolder(const fs::path& path,
                           const std::function<absl::Status(const fs::path&)>& fill);

}  // namespace keel
