// Temporary names for files and folders that are renamed into place once they are complete.
#pragma once

#include "framework/core/base/files.h"

namespace keel {

// Returns `path` followed by ".partial-" and 64 random bits. A process or thread id would not be
// unique, because containers and hosts that share a folder often have equal ids.
fs::path UniquePartialPath(const fs::path& path);

}  // namespace keel
