// Runs a pipeline schedule, and sends activations and gradients between the stages.
#pragma once

#include <vector>

#include "framework/training/engine/schedule.h"

namespace keel {

// The forward or backward pass of one micro-batch through one chunk of layers.
struct Pass {
  auto operator<=>(const Pass&) const = default;

  Slot slot;
  bool backward = false;
};

// Runs this stage's passes. `orders[s]` lists the passes of stage s in order, and every stage must
// be given the same `orders`. `chunks` is the number of chunks in the whole pipeline.
//
// Each stage simulates the whole pipeline in discrete ticks: a stage's next pass runs at the first
// tick at which its input exists. After each tick, a stage posts that tick's sends and receives as
// one batch. Sender and receiver therefore post all messages in the same order, which rules out
// deadlock even without tags or buffering.
void RunInOrder(const std::vector<std::vector<Pass>>& orders, int chunks, Stage& stage);

}  // namespace keel
