// Which of a mesh's groups of ranks reach across nodes.
#pragma once

#include "framework/compute/collectives/parallel_state.h"
#include "framework/training/planner/estimate.h"

namespace keel {

// Each node holds `ranks_per_node` consecutive ranks.
class NodeCrossings {
 public:
  NodeCrossings(const Mesh& mesh, const Axes& size, int ranks_per_node);

  // Returns the bytes that go to groups with ranks on several nodes. The network sets the pace of a
  // whole collective, so all of such a group's bytes count.
  double NetworkBytes(const GroupTraffic& sent, int ep = 1) const;

 private:
  Axes crosses_;              // 1 for each axis that does not lie within a node.
  int replicas_of_node_ = 0;  // How many consecutive replicas share a node, or 0 if all do.
};

}  // namespace keel
