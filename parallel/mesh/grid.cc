// The default mesh, which reshapes the list of ranks into a grid.

#include <algorithm>

#include <absl/strings/str_split.h>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

class Grid : public Mesh {
 public:
  // By default the axes that communicate most vary fastest, so that their ranks are neighbours.
  explicit Grid(Options& options) {
    const std::vector<std::string> names = absl::StrSplit(
        options.String("order", "tp-sp-cp-dp-pp",
                       "The order of the mesh's axes. Consecutive ranks differ along the first"),
        '-');
    for (const std::string& name : names) {
      const auto axis = std::ranges::find(kAxes, name, &NamedAxis::name);
      if (axis != kAxes.end() && std::ranges::count(names, name) == 1)
        order_.push_back(axis->member);
    }
    if (names.size() != kAxes.size() || order_.size() != kAxes.size()) {
      options.Refuse("order", "must name each axis once, as \"tp-sp-cp-dp-pp\" does");
    }
  }

  Axes Locate(const Layout& layout, int rank) const override {
    Axes place;
    for (int Axes::* axis : order_) {
      place.*axis = rank % layout.size.*axis;
      rank /= layout.size.*axis;
    }
    return place;
  }

 private:
  std::vector<int Axes::*> order_;
};
KEEL_REGISTER(Mesh, "grid", Grid,
              "Arranges the ranks in a grid with one dimension for each kind of parallelism");

}  // namespace
}  // namespace keel
