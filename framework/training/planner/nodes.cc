#include "framework/training/planner/nodes.h"

#include <algorithm>
#include <set>

namespace keel {

// An axis lies within nodes if the first node has equally many ranks at each of its coordinates.
NodeCrossings::NodeCrossings(const Mesh& mesh, const Axes& size, int ranks_per_node) {
  const Layout layout = {size};
  if (layout.ranks() <= ranks_per_node) return;
  Axes at_first;
  Axes at_last;
  std::set<int> replicas;
  for (int rank = 0; rank < ranks_per_node; ++rank) {
    const Axes place = mesh.Locate(layout, rank);
    replicas.insert(place.sp + size.sp * (place.cp + size.cp * place.dp));
    for (const auto& [name, axis] : kAxes) {
      at_first.*axis += static_cast<int>(place.*axis == 0);
      at_last.*axis += static_cast<int>(place.*axis + 1 == size.*axis);
    }
  }
  for (const auto& [name, axis] : kAxes)
    crosses_.*axis = static_cast<int>(at_first.*axis != at_last.*axis);
  while (replicas.contains(replicas_of_node_)) ++replicas_of_node_;
}

double NodeCrossings::NetworkBytes(const GroupTraffic& sent, int ep) const {
  return (replicas_of_node_ % ep == 0 ? 0 : sent.ep) + crosses_.sp * sent.sp +
         crosses_.cp * sent.cp + crosses_.tp * sent.tp + crosses_.pp * sent.pp +
         std::max({crosses_.dp, crosses_.sp, crosses_.cp}) * sent.replicas;
}

}  // namespace keel
