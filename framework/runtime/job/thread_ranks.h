// Ranks as threads of this process, connected by the real back end. For checks and tests.
#pragma once

#include <functional>

#include "framework/runtime/job/rank.h"

namespace keel {

// Calls `body` for each rank, with a folder to meet in. Of their errors, it gives one that is no
// mere effect of another, if there is one.
absl::Status OnThreads(int ranks, const std::function<absl::Status(int, const fs::path&)>& body);

// A Launcher.
absl::Status LaunchThreads(Task task, const Job& job);

}  // namespace keel
