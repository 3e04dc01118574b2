// Which layouts a model can run on.
#pragma once

#include <vector>

#include "framework/compute/collectives/layout.h"
#include "framework/core/base/status.h"
#include "framework/training/architecture/model.h"

namespace keel {

// What limits a layout.
struct LayoutLimits {
  std::vector<ModelShape> models;  // The model, and its reference if it has one.
  int chunks_per_stage = 1;
};

// Every way to spread exactly `ranks` over the axes that the models allow.
std::vector<Axes> PossibleMeshes(int ranks, const LayoutLimits& limits);

// The error names the nearest layouts of as many ranks that would work.
absl::Status CheckLayout(const Layout& layout, const LayoutLimits& limits);

// Refuses a layout of more ranks than this machine could even start.
absl::Status CheckLocalRanks(const Layout& layout);

// Roughly what a rank's process holds before it has a model.
inline constexpr double kIdleRankBytes = 100 * 0x1p20;

}  // namespace keel
