// The back end "test_counting": Gloo, with a tally of what the ranks send.
#pragma once

#include <cstdint>

namespace keel {

struct Traffic {
  // The first rank's calls on the group of all ranks, which are not for gradients or activations.
  int64_t world_collectives = 0;
  // What leaves the ranks, added over all of them. An all-reduce sends each element twice.
  double bytes = 0;
};

// Since the last call.
Traffic TakeTraffic();

}  // namespace keel
