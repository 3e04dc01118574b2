// Sharing a loop among libtorch's threads.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/base/range.h"

namespace keel {

// Calls `body` with consecutive parts of the rows, on as many threads as rows of `width` numbers
// are worth. The parts depend only on the sizes and the number of threads.
void OnThreadsByRow(int64_t rows, int64_t width, const std::function<void(Range)>& body);

}  // namespace keel
