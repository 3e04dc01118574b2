#include "framework/compute/collectives/parallel_state.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {
namespace {

using Axis = int Axes::*;

// Maps each coordinate of the mesh to its world rank.
std::map<Axes, int> LocateAll(const Layout& layout, const Mesh& mesh) {
  std::map<Axes, int> ranks;
  for (int rank = 0; rank < layout.ranks(); ++rank) {
    const Axes place = mesh.Locate(layout, rank);
    for (const auto& [name, axis] : kAxes) {
      KEEL_CHECK(place.*axis >= 0 && place.*axis < layout.size.*axis);
    }
    ranks[place] = rank;
  }
  KEEL_CHECK(std::ssize(ranks) == layout.ranks());
  return ranks;
}

// Connects the groups of one rank. Groups that have the same members in the same order share one
// communicator, since each costs NCCL time to set up and GPU memory for its buffers.
class Connector {
 public:
  Connector(int rank, const Backend& backend, const Rendezvous& rendezvous)
      : rank_(rank), backend_(backend), rendezvous_(rendezvous) {}

  // `members` lists the group's world ranks, ordered by their rank within the group.
  Group Connect(const std::string& name, const std::vector<int>& members) {
    const auto [place, is_new] = connected_.try_emplace(members);
    if (is_new) place->second = ConnectUnshared(name, members);
    return place->second;
  }

  // Opens a new communicator, even if another group has the same members.
  Group ConnectUnshared(const std::string& name, const std::vector<int>& members) const {
    const auto size = static_cast<int>(members.size());
    if (size == 1) return {};
    const auto index = static_cast<int>(std::ranges::find(members, rank_) - members.begin());
    return {index, size, backend_.Connect(rendezvous_, name, index, size)};
  }

 private:
  int rank_;
  const Backend& backend_;
  const Rendezvous& rendezvous_;
  std::map<std::vector<int>, Group> connected_;
};

}  // namespace

ParallelState ParallelState::Connect(const Layout& layout, int rank, const Mesh& mesh,
                                     const Backend& backend, const Rendezvous& rendezvous) {
  const std::map<Axes, int> ranks = LocateAll(layout, mesh);
  const Axes place = mesh.Locate(layout, rank);
  Connector connector(rank, backend, rendezvous);
  std::vector<int> all(layout.ranks());
  std::iota(all.begin(), all.end(), 0);
  Group world = connector.Connect("world", all);

  // Connects the group of ranks whose coordinates differ from this rank's only along `axes`. The
  // remaining coordinates go into the group's name.
  const auto along = [&](std::string name, const std::vector<Axis>& axes, bool shares = true) {
    Axes corner = place;
    for (const Axis axis : axes) corner.*axis = 0;
    std::vector<int> members;
    for (const auto& [their_place, their_rank] : ranks) {
      Axes their_corner = their_place;
      for (const Axis axis : axes) their_corner.*axis = 0;
      if (their_corner == corner) members.push_back(their_rank);
    }
    // Rank order does not matter in a group that spans several axes, so a group that has every rank
    // can reuse the world group.
    if (shares && axes.size() > 1 && members.size() == all.size()) return world;
    for (const auto& [axis_name, axis] : kAxes) {
      if (std::ranges::count(axes, axis) == 0) absl::StrAppend(&name, "-", axis_name, place.*axis);
    }
    return shares ? connector.Connect(name, members) : connector.ConnectUnshared(name, members);
  };
  const auto connect_ends = [&] {
    if (layout.size.pp == 1 || (place.pp > 0 && place.pp + 1 < layout.size.pp)) return Group();
    const auto at_stage = [&](int stage) {
      Axes end = place;
      end.pp = stage;
      return ranks.at(end);
    };
    return connector.Connect(
        absl::StrCat("ends-", place.dp, "-", place.sp, "-", place.cp, "-", place.tp),
        {at_stage(0), at_stage(layout.size.pp - 1)});
  };
  // Connects `count` replicas, `stride` apart, among which is this one. Replicas are numbered with
  // sp varying fastest, as the default mesh lays them out, so that an ep group stays within a host.
  const auto connect_replicas = [&](std::string_view name, int count, int stride) {
    const Axes& size = layout.size;
    const int own = place.sp + size.sp * (place.cp + size.cp * place.dp);
    const int first = own - own / stride % count * stride;
    std::vector<int> members;
    for (int i = first; std::ssize(members) < count; i += stride) {
      members.push_back(ranks.at(
          {i / size.sp / size.cp, i % size.sp, i / size.sp % size.cp, place.tp, place.pp}));
    }
    return connector.ConnectUnshared(absl::StrCat(name, "-", members.front()), members);
  };
  // A communicator runs one call at a time. Without dp, the replicas are exactly the sp and cp
  // ranks. They then get a communicator of their own, so that attention's collectives do not queue
  // behind the weights and gradients that are transferred in the background.
  const bool replicas_may_share = layout.size.dp > 1;
  ParallelState state = {
      .layout = layout,
      .place = place,
      .world = world,
      .sp = along("sp", {&Axes::sp}),
      .cp = along("cp", {&Axes::cp}),
      .tp = along("tp", {&Axes::tp}),
      .pp = along("pp", {&Axes::pp}),
      .sequence = along("sequence", {&Axes::sp, &Axes::cp}),
      .replicas = along("replicas", {&Axes::dp, &Axes::sp, &Axes::cp}, replicas_may_share),
      .pipeline_ends = connect_ends()};
  state.ep = connect_replicas("ep", layout.ep, 1);
  state.expert_replicas =
      layout.ep == 1
          ? state.replicas
          : connect_replicas("expert-replicas", layout.replicas() / layout.ep, layout.ep);
  return state;
}

}  // namespace keel
