// Shared libraries and Python files that register more modules.
#pragma once

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Loads a plugin. One that was built against another Keel or libtorch is rejected before any of its
// code runs. A plugin stays loaded, and loading it again does nothing.
absl::Status LoadPlugin(const fs::path& path);

// The Python package sets this at its start. Without it, a plugin that ends in .py is an error.
using PythonLoader = absl::Status (*)(const fs::path& path);
void SetPythonLoader(PythonLoader loader);

}  // namespace keel
