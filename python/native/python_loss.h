// Losses that are written in Python.
#pragma once

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel::python {

// Runs a Python file, and registers the losses that it defines. The caller must not hold the GIL.
absl::Status LoadLosses(const fs::path& path);

}  // namespace keel::python
