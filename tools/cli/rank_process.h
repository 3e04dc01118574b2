// What the launcher and a rank's process agree on. They share a scratch folder.
#pragma once

#include <cstdint>

#include "framework/core/base/files.h"

namespace keel {

// None is 0, so that a plugin which calls exit(0) is not taken to have finished.
enum class RankExit : uint8_t { kFailed = 1, kBadInput = 2, kInterrupted = 3, kDone = 100 };

// The launcher writes the resolved config here.
inline fs::path JobFile(const fs::path& folder) { return folder / "job.toml"; }

// A rank writes the step that it is in here, in case it dies without a word.
inline fs::path StepFile(const fs::path& folder, int rank) {
  return folder / absl::StrCat("step-", rank);
}

// A rank that fails writes the message for the user here, and prints nothing.
inline fs::path ErrorFile(const fs::path& folder, int rank) {
  return folder / absl::StrCat("error-", rank);
}

}  // namespace keel
