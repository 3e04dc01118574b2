#include "framework/training/planner/nodes.h"

#include <algorithm>

namespace keel {

// An axis lies within nodes if the first node has equally many ranks at each of its coordinates.
NodeCrossings::NodeCrossings(const Mesh& mesh, const Axes& size, int ranks_per_node) {
  const Layout layout = {size};
  if (layout.ranks() <= ranks_per_node) return;
  Axes at_first;
  Axes at_last;
  for (int rank = 0; rank < ranks_per_node; ++rank) {
    const Axes place = mesh.Locate(layout, rank);
    for (const auto& [name, axis] : kAxes) {
      at_first.*axis += static_cast<int>(place.*axis == 0);
      at_last.*axis += static_cast<int>(place.*axis + 1 == size.*axis);
    }
  }
  for (const auto& [name, axis] : kAxes)
    crosses_.*axis = static_cast<int>(at_first.*axis != at_last.*axis);
}

double NodeCrossings::NetworkBytes(const GroupTraffic& sent) const {
  return crosses_.sp * sent.sp + crosses_.cp * sent.cp + crosses_.tp * sent.tp +
         crosses_.pp * sent.pp + std::max({crosses_.dp, crosses_.sp, crosses_.cp}) * sent.replicas;
}

}  // namespace keel
