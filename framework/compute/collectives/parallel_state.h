// One rank's view of the mesh.
#pragma once

#include <string_view>

#include "framework/compute/collectives/backend.h"
#include "framework/compute/collectives/group.h"
#include "framework/compute/collectives/layout.h"

namespace keel {

// The extension point that decides which rank sits where.
class Mesh {
 public:
  static constexpr std::string_view kKind = "parallel state";

  virtual ~Mesh() = default;

  // Each rank must get a place of its own.
  virtual Axes Locate(const Layout& layout, int rank) const = 0;
};

// A value, passed to whoever needs it. The default is one rank. In the group of an axis, a rank's
// number is its place along that axis. Groups with the same members may share a connection, so
// those ranks must make their calls on all of these groups in one order.
struct ParallelState {
  // All ranks call this together.
  static ParallelState Connect(const Layout& layout, int rank, const Mesh& mesh,
                               const Backend& backend, const Rendezvous& rendezvous);

  bool is_last_stage() const { return pp.rank() + 1 == pp.size(); }

  Layout layout;
  Axes place;

  Group world;
  Group sp;
  Group cp;
  Group tp;
  Group pp;
  Group sequence;       // sp x cp: the ranks that share the tokens of one micro-batch.
  Group replicas;       // dp x sp x cp: the ranks that hold the same parameters.
  Group pipeline_ends;  // The first and last stage, which both hold a tied table. Others are alone.
};

}  // namespace keel
