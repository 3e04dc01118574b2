#include "tests/support/ranks.h"

#include "tests/support/host/testing.h"

namespace keel {

void OnRanks(const Axes& size, const std::function<void(const ParallelState&)>& body) {
  Config defaults;
  OnRanks({.layout = {size},
           .mesh = Must(Registry<Mesh>::Make("grid", defaults.Section(""))),
           .backend = Must(Registry<Backend>::Make("gloo", defaults.Section(""))),
           .timeout = std::chrono::minutes(2)},
          body);
}

void OnRanks(const ParallelSettings& parallel,
             const std::function<void(const ParallelState&)>& body) {
  Must(OnThreads(parallel.layout.ranks(), [&](int rank, const fs::path& folder) {
    const ParallelState state = ParallelState::Connect(
        parallel.layout, rank, *parallel.mesh, *parallel.backend, {folder, parallel.timeout});
    body(state);
    state.world.Barrier();
    return absl::OkStatus();
  }));
}

Axes Along(int Axes::* axis, int size) {
  Axes sizes = {1, 1, 1, 1, 1};
  sizes.*axis = size;
  return sizes;
}

}  // namespace keel
