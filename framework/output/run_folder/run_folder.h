// The folder in which a run keeps its results. docs/runs.md gives the format.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/output/run_folder/owner.h"

namespace keel {

inline constexpr std::string_view kConfigFile = "config.toml";
inline constexpr std::string_view kSamplesFile = "samples.jsonl";
inline constexpr std::string_view kSkippedFile = "skipped.jsonl";
inline constexpr std::string_view kTrainerStateFile = "trainer_state.safetensors";

// Exclusive write access to a run folder, held until destruction.
class RunLock {
 public:
  // Creates the folder if needed, and locks it. Fails if another job is using the folder, or if it
  // is not a run folder and holds files that a run would overwrite.
  static absl::StatusOr<RunLock> Take(const fs::path& run);

  RunLock(RunLock&&) noexcept = default;
  RunLock& operator=(RunLock&&) noexcept = default;
  ~RunLock() {
    if (!locks_.empty()) owner_.Release();
  }

  // False on a file system without locks, where a second job takes the folder from the first.
  bool is_enforced() const { return is_enforced_; }
  // Whoever writes under this lock must check the owner first.
  const RunOwner& owner() const { return owner_; }

 private:
  RunLock() = default;

  absl::Status Lock(const fs::path& run, Descriptor file);

  std::vector<Descriptor> locks_;
  bool is_enforced_ = true;
  RunOwner owner_;
};

bool IsRunFolder(const fs::path& path);

// Returns an error unless `run` is a run folder that this release can read.
absl::Status CheckRunFormat(const fs::path& run);

// Returns the path of a run's final model, whether or not it exists yet.
fs::path ModelFolderOfRun(const fs::path& run);

// These read and write the final model's step number, which is recorded just before the model is
// saved. The step reads as 0 if it is unknown.
int64_t StepOfFinalModel(const fs::path& run);
absl::Status NoteStepOfFinalModel(const fs::path& run, int64_t step);

// Returns the final model's folder, or an error unless `run` is a finished run that this release
// can read.
absl::StatusOr<fs::path> FinishedModelOfRun(const fs::path& run);

// Calls `fill` to write a temporary folder, and then atomically renames that folder to `path`.
absl::Status PublishFolder(const fs::path& path,
                           const std::function<absl::Status(const fs::path&)>& fill);

}  // namespace keel
