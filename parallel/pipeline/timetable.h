// Runs the passes of a pipeline in given orders, and moves tensors between its stages.
#pragma once

#include <vector>

#include "framework/training/engine/schedule.h"

namespace keel {

struct Pass {
  auto operator<=>(const Pass&) const = default;

  Slot slot;
  bool backward = false;
};

// `orders` has the passes of every stage, and is the same on all of them.
//
// Each stage plays the whole pipeline through in ticks: a pass runs at the first tick at which its
// input exists. After each tick a stage posts that tick's sends and receives as one batch. So both
// ends post every message in the same order, and nothing can deadlock, even without tags or
// buffers.
void RunInOrder(const std::vector<std::vector<Pass>>& orders, int chunks, Stage& stage);

}  // namespace keel
