// A stand-in for the slices of a rank that has none.
#pragma once

#include <ATen/ATen.h>

#include "framework/training/optimizer/optimizer.h"

namespace keel {

// Returns a slice of no elements, of a parameter that no model has. With it, an optimizer still
// learns its device and dtype, and keeps the same counters as on every other rank.
inline OwnedSlice EmptySlice(const at::TensorOptions& options) {
  static const Parameter* const none = new Parameter{.shape = {0}, .shard = {.dim = 0}};
  return {none, {}, at::empty({0}, options), at::empty({0}, options)};
}

}  // namespace keel
