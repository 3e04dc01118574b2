// Runs ranks as threads of this process, connected by the real back end. Checks and tests use this.
#pragma once

#include <functional>

#include "framework/runtime/job/rank.h"

namespace keel {

// Calls `body` on a thread for each rank, with a shared folder for the rendezvous. If ranks fail,
// it prefers to return an error that is not merely the consequence of another.
absl::Status OnThreads(int ranks, const std::function<absl::Status(int, const fs::path&)>& body);

// A Launcher that runs each rank as a thread.
absl::Status LaunchThreads(Task task, const Job& job);

}  // namespace keel
