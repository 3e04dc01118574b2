// A back end whose waits can be observed.
#pragma once

#include <functional>
#include <memory>

#include "framework/compute/collectives/backend.h"

namespace keel {

using WaitRunner = std::function<void(const std::function<void()>& wait)>;

// Wraps a back end so that `runner` makes every call that may wait for another rank, including
// Connect.
std::shared_ptr<const Backend> WithWaitsThrough(std::shared_ptr<const Backend> backend,
                                                WaitRunner runner);

}  // namespace keel
