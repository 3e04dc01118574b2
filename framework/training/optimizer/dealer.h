// Deals whole tensors out to the ranks of a group, each of which holds a part of every tensor.
#pragma once

#include <cstdint>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/range.h"

namespace keel {

// All tensors are flat. For each one, the ranks either divide its elements or all hold all of them.
// All ranks must call every method together, with the same tensors and owners.
class Dealer {
 public:
  struct Holding {
    int64_t size = 0;  // Of the whole tensor.
    Range elements;    // Those that this rank holds.
  };

  struct Hand {
    size_t tensor = 0;  // An index into the holdings.
    int owner = 0;
    at::Tensor part;   // This rank's elements.
    at::Tensor whole;  // Gather sets this on the owner. It may be `part` itself.
  };

  Dealer(Group group, const std::vector<Holding>& holdings);

  // Puts each tensor together on its owner.
  void Gather(std::vector<Hand>& hands) const;
  // Writes each owner's `whole` back into all ranks' parts.
  void Scatter(const std::vector<Hand>& hands) const;

 private:
  Range ElementsOf(size_t tensor, int rank) const;
  at::Tensor PartOfWhole(const Hand& hand, int rank) const;

  Group group_;
  std::vector<int64_t> sizes_;
  at::Tensor ranges_;  // [tensors, ranks, 2], on the host.
};

}  // namespace keel
