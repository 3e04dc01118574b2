// Asks a question whose answer may never come.
#pragma once

#include <chrono>
#include <functional>

namespace keel {

// Returns a function that runs `probe` on another thread, and gives its answer, or true if there is
// none within `patience`. While one call of `probe` is blocked, no other is started. Any thread may
// call the result. `probe` must not throw, and must own all that it uses.
std::function<bool()> TrueIfUnanswered(std::function<bool()> probe,
                                       std::chrono::milliseconds patience);

}  // namespace keel
