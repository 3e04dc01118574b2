// The ranks, reshaped into a grid.

#include "framework/distributed/parallel_state.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

class Grid : public Mesh {
 public:
  // The axes that communicate most vary fastest, so their ranks are neighbours.
  Axes Locate(const Layout& layout, int rank) const override {
    Axes place;
    for (int Axes::* axis : {&Axes::tp, &Axes::sp, &Axes::cp, &Axes::dp, &Axes::pp}) {
      place.*axis = rank % layout.size.*axis;
      rank /= layout.size.*axis;
    }
    return place;
  }
};
KEEL_REGISTER(Mesh, "grid", Grid, "The ranks reshaped into a grid, one dimension for each axis");

}  // namespace
}  // namespace keel
