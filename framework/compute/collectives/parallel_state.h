// A rank's coordinates in the mesh, and the process groups that it belongs to.
#pragma once

#include <string_view>

#include "framework/compute/collectives/backend.h"
#include "framework/compute/collectives/group.h"
#include "framework/compute/collectives/layout.h"

namespace keel {

// The extension point that assigns each rank its coordinates in the mesh.
class Mesh {
 public:
  static constexpr std::string_view kKind = "parallel state";

  virtual ~Mesh() = default;

  // Returns the coordinates of world rank `rank`. No two ranks may get the same coordinates.
  virtual Axes Locate(const Layout& layout, int rank) const = 0;
};

// The parallel state is a plain value that is passed to the code that needs it. A
// default-constructed one describes a single rank.
//
// In the group of one axis, a process's rank is its coordinate along that axis. Groups with the
// same members may share a connection, so those members must all make their calls across these
// groups in the same order.
struct ParallelState {
  // Connects all of this rank's groups. Every rank of the job must call this together.
  static ParallelState Connect(const Layout& layout, int rank, const Mesh& mesh,
                               const Backend& backend, const Rendezvous& rendezvous);

  bool is_last_stage() const { return pp.rank() + 1 == pp.size(); }

  Layout layout;
  Axes place;  // This rank's coordinates.

  Group world;
  Group sp;
  Group cp;
  Group tp;
  Group pp;
  Group sequence;  // sp x cp: the ranks that share the tokens of one micro-batch.
  Group replicas;  // dp x sp x cp: the ranks that hold the same parameters.
  // The first and the last pipeline stage, which both hold a copy of a tied embedding. On the other
  // stages this is a group of one.
  Group pipeline_ends;
  Group ep;               // The replicas that together hold one copy of all experts.
  Group expert_replicas;  // The replicas that hold the same experts.
};

}  // namespace keel
