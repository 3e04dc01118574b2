// Records a Chrome trace with libtorch's profiler.
#pragma once

#include <functional>

#include "framework/compute/device/device.h"

namespace keel {

// Runs `work`, and writes a trace of its phases, operators and any GPU kernels to `file`, unless
// `work` fails. Only one thread of a process may profile at a time.
absl::Status Profile(const Device& kind, c10::Device device, const fs::path& file,
                     const std::function<absl::Status()>& work);

}  // namespace keel
