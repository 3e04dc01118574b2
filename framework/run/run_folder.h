// The folder in which a run keeps its results. docs/runs.md gives the format.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "framework/base/files.h"
#include "framework/base/status.h"

namespace keel {

inline constexpr std::string_view kTrainerStateFile = "trainer_state.safetensors";

// The right to write a run folder, held until destruction.
class RunFolder {
 public:
  // Creates the folder and stores the config. Refuses one that another job is using, that holds a
  // finished run, or whose files it would replace without having written them.
  static absl::StatusOr<RunFolder> Start(const fs::path& path, std::string_view resolved_config);

  // Where the files of an unfinished run were moved to; empty if there was none.
  const fs::path& earlier_attempt() const { return earlier_attempt_; }

 private:
  Descriptor lock_;
  fs::path earlier_attempt_;
};

bool IsRunFolder(const fs::path& path);

// Whether `run` is a run folder that this release can read.
absl::Status CheckRunFormat(const fs::path& run);

// Where a run's final model belongs.
fs::path ModelFolderOfRun(const fs::path& run);

// That folder, once it is known that `run` is a finished run that this release can read.
absl::StatusOr<fs::path> FinishedModelOfRun(const fs::path& run);

// Has `fill` write a folder, which then appears at `path` in one step.
absl::Status PublishFolder(const fs::path& path,
                           const std::function<absl::Status(const fs::path&)>& fill);

// Copies a finished run's model to a Hugging Face folder.
absl::Status ExportRun(const fs::path& run, const fs::path& out);

}  // namespace keel
