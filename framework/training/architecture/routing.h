// What a mixture of experts shares with the engine.
#pragma once

#include <cstdint>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/parameter.h"

namespace keel {

// Returns which of a layer's `count` experts the ep rank `rank` holds.
inline Range ExpertsOfRank(int64_t count, int rank, const Group& ep) {
  return Range{0, count}.Part(rank, ep.size());
}

// Returns false for a weight of an expert that another ep rank holds.
inline bool IsHeldBy(const Group& ep, const Parameter& parameter) {
  return !parameter.expert ||
         ExpertsOfRank(parameter.expert->count, ep.rank(), ep).contains(parameter.expert->index);
}

// Is told what the routers do with this rank's tokens of one micro-batch.
class RouterObserver {
 public:
  virtual ~RouterObserver() = default;

  // `probabilities` is [tokens, experts], and `choices` is [tokens, active experts]. Returns the
  // probabilities, which the layer must go on with, since the backward pass may add to their
  // gradient. A layer that is recomputed calls this again.
  virtual at::Tensor Observe(int64_t layer, const at::Tensor& probabilities,
                             const at::Tensor& choices) = 0;
};

}  // namespace keel
