// The back end "test_counting": Gloo, with a tally of what the ranks send.
#pragma once

#include <cstdint>

namespace keel {

struct Traffic {
  // Each is added over all ranks.
  int64_t connections = 0;
  int64_t calls = 0;
  // What leaves the ranks. An all-reduce sends each element twice.
  double bytes = 0;
};

// Since the last call.
Traffic TakeTraffic();

}  // namespace keel
