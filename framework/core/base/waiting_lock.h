// A lock on a file, for processes that take turns at making the same thing.
#pragma once

#include <functional>
#include <optional>

#include <absl/time/time.h>

#include "framework/core/base/files.h"

namespace keel {

// Creates the file and waits for its lock, which lasts until the descriptor closes or the process
// dies. Calls `tell` once if the wait outlasts `silence`. Gives nothing where locks cannot be had,
// as on some cluster file systems.
std::optional<Descriptor> WaitForLock(const fs::path& path, absl::Duration silence,
                                      const std::function<void()>& tell);

}  // namespace keel
