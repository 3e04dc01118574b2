// Collectives that give the same bits on every back end.
#pragma once

#include "framework/compute/collectives/group.h"

namespace keel {

// Returns a group with the same members, whose floating-point sums add the ranks' values from the
// first rank to the last. Such a sum has finished when its call returns.
Group SummingInRankOrder(const Group& group);

}  // namespace keel
