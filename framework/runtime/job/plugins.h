// Shared libraries that register more modules.
#pragma once

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Loads a plugin. One that was built against another Keel or libtorch is rejected before any of its
// code runs. A plugin stays loaded, and loading it again does nothing.
absl::Status LoadPlugin(const fs::path& path);

}  // namespace keel
