// What the back end "test_strict" has seen.
#pragma once

#include <map>
#include <string>

namespace keel {

// Of one kind of collective.
struct Overlaps {
  int calls = 0;
  int hidden = 0;  // Those during which the rank launched a matmul or an attention call.
};

// The calling thread's collectives since the last call, by kind, such as "all-gather".
std::map<std::string, Overlaps> TakeOverlaps();

}  // namespace keel
