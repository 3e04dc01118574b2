#include "framework/distributed/parallel_state.h"

#include <algorithm>
#include <set>
#include <vector>

#include "framework/base/status.h"

namespace keel {
namespace {

using Axis = int Axes::*;

std::vector<Axes> LocateAll(const Layout& layout, const Mesh& mesh) {
  std::vector<Axes> places;
  for (int rank = 0; rank < layout.ranks(); ++rank) {
    const Axes place = places.emplace_back(mesh.Locate(layout, rank));
    for (const auto& [name, axis] : kAxes) {
      KEEL_CHECK(place.*axis >= 0 && place.*axis < layout.size.*axis);
    }
  }
  KEEL_CHECK(std::set<Axes>(places.begin(), places.end()).size() == places.size());
  return places;
}

}  // namespace

ParallelState ParallelState::Connect(const Layout& layout, int rank, const Mesh& mesh,
                                     const Backend& backend, const Rendezvous& rendezvous) {
  const Axes place = LocateAll(layout, mesh).at(rank);
  const auto connect = [&](const std::string& name, int index, int size) {
    return size == 1 ? Group() : Group(index, size, backend.Connect(rendezvous, name, index, size));
  };
  // The ranks that differ from this one only along `axes`; the other coordinates name the group.
  const auto along = [&](std::string name, const std::vector<Axis>& axes) {
    int index = 0;
    int size = 1;
    for (const auto& [axis_name, axis] : kAxes) {
      if (std::ranges::count(axes, axis) > 0) {
        index = index * layout.size.*axis + place.*axis;
        size *= layout.size.*axis;
      } else {
        absl::StrAppend(&name, "-", axis_name, place.*axis);
      }
    }
    return connect(name, index, size);
  };
  const auto connect_ends = [&] {
    if (layout.size.pp == 1 || (place.pp > 0 && place.pp + 1 < layout.size.pp)) return Group();
    return connect(absl::StrCat("ends-", place.dp, "-", place.sp, "-", place.cp, "-", place.tp),
                   place.pp == 0 ? 0 : 1, 2);
  };
  return {.layout = layout,
          .place = place,
          .world = connect("world", rank, layout.ranks()),
          .sp = along("sp", {&Axes::sp}),
          .cp = along("cp", {&Axes::cp}),
          .tp = along("tp", {&Axes::tp}),
          .pp = along("pp", {&Axes::pp}),
          .sequence = along("sequence", {&Axes::sp, &Axes::cp}),
          .replicas = along("replicas", {&Axes::dp, &Axes::sp, &Axes::cp}),
          .pipeline_ends = connect_ends()};
}

}  // namespace keel
