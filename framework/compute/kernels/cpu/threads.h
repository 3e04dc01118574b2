// Sharing a loop among libtorch's threads.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/core/base/range.h"

namespace keel {

// Calls `body` with consecutive parts of the rows, on as many threads as rows of `width` numbers
// are worth. The parts depend only on the sizes and the number of threads.
void OnThreadsByRow(int64_t rows, int64_t width, const std::function<void(Range)>& body);

// Calls `body` for each task, on whichever thread is free. Tasks must write to different places.
void OnThreadsByTask(int64_t tasks, const std::function<void(int64_t)>& body);

}  // namespace keel
