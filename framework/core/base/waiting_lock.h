// A file lock, so that only one process at a time builds a shared result such as a cache entry.
#pragma once

#include <functional>
#include <optional>

#include <absl/time/time.h>

#include "framework/core/base/files.h"

namespace keel {

// Creates the file and waits for an exclusive lock on it, which lasts until the descriptor closes
// or the process dies. Calls `tell` once if the wait lasts longer than `silence`. Returns nullopt
// if the file cannot be locked, as on some cluster file systems.
std::optional<Descriptor> WaitForLock(const fs::path& path, absl::Duration silence,
                                      const std::function<void()>& tell);

}  // namespace keel
