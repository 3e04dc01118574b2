// Which layouts a model can run on.
#pragma once

#include <vector>

#include "framework/compute/collectives/layout.h"
#include "framework/core/base/status.h"
#include "framework/training/architecture/model.h"

namespace keel {

// What limits a layout.
struct LayoutLimits {
  std::vector<ModelShape> models;  // The model, then any reference and reward models.
  int chunks_per_stage = 1;
};

// Returns every mesh of exactly `ranks` ranks on which the models can run.
std::vector<Axes> PossibleMeshes(int ranks, const LayoutLimits& limits);

// Returns the sizes of ep on this mesh that give every rank the same number of experts.
std::vector<int> EvenExpertSplits(const Axes& mesh, const ModelShape& model);

// Returns an error if the models cannot run on `layout`. The error suggests the nearest layouts
// with the same number of ranks that would work.
absl::Status CheckLayout(const Layout& layout, const LayoutLimits& limits);

// Returns an error if this machine has too little free memory even to start that many ranks.
absl::Status CheckLocalRanks(const Layout& layout);

// The approximate memory of a rank's process before it loads a model.
inline constexpr double kIdleRankBytes = 100 * 0x1p20;

}  // namespace keel
