// Puts a time limit on a yes-or-no check that may block forever.
#pragma once

#include <chrono>
#include <functional>

namespace keel {

// Returns a thread-safe function that runs `probe` on another thread and returns its result, or
// true if there is no result within `patience`. While one call of `probe` is blocked, no other is
// started. `probe` must not throw. It may outlive its caller, so it must own all that it uses.
std::function<bool()> TrueIfUnanswered(std::function<bool()> probe,
                                       std::chrono::milliseconds patience);

}  // namespace keel
