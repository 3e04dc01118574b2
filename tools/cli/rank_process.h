// The exit statuses and files through which the launcher and a rank's process communicate. The
// files are in a scratch folder that they share.
#pragma once

#include <cstdint>

#include "framework/core/base/files.h"

namespace keel {

// Success is not 0, so that a plugin which calls exit(0) is not mistaken for a finished rank.
enum class RankExit : uint8_t { kFailed = 1, kBadInput = 2, kInterrupted = 3, kDone = 100 };

// The launcher writes the resolved config here.
inline fs::path JobFile(const fs::path& folder) { return folder / "job.toml"; }

// The launcher writes here the token that marks its run folder, or nothing if it has locked none.
inline fs::path OwnerFile(const fs::path& folder) { return folder / "owner"; }

// A rank writes its current step here, so that the launcher can report it if the rank crashes.
inline fs::path StepFile(const fs::path& folder, int rank) {
  return folder / absl::StrCat("step-", rank);
}

// A rank that fails writes the message for the user here, and prints nothing.
inline fs::path ErrorFile(const fs::path& folder, int rank) {
  return folder / absl::StrCat("error-", rank);
}

}  // namespace keel
