// A Chrome trace, through libtorch's profiler.
#pragma once

#include <functional>

#include "framework/compute/device/device.h"

namespace keel {

// Records the phases and operators of `work`, and on a GPU its kernels. One thread of a process may
// do so at a time.
absl::Status Profile(const Device& kind, c10::Device device, const fs::path& file,
                     const std::function<absl::Status()>& work);

}  // namespace keel
