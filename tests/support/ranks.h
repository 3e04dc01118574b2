// Several ranks as threads of the test, connected by real Gloo.
#pragma once

#include <functional>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/runtime/job/thread_ranks.h"

namespace keel {

// Calls `body` on each rank of a mesh. An exception on any rank is thrown here.
void OnRanks(const Axes& size, const std::function<void(const ParallelState&)>& body);
void OnRanks(const ParallelSettings& parallel,
             const std::function<void(const ParallelState&)>& body);

// The sizes of a mesh with one axis.
Axes Along(int Axes::* axis, int size);

}  // namespace keel
