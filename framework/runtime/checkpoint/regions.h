// Copies a region's elements between a whole parameter and a flat tensor.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"
#include "framework/output/run_folder/manifest.h"

namespace keel {

// Returns the region for `elements` of this rank's flattened part of a parameter.
inline Region RegionOf(const Parameter& parameter, Range elements) {
  return {parameter.shard.dim, parameter.shard.range, elements, parameter.shard_pieces};
}

// Returns false only if the regions have no element in common. It may return true even if they have
// none.
bool MayOverlap(const Region& a, const Region& b, at::IntArrayRef shape);

// PutRegion copies `flat` into the region of `whole`, and TakeRegion copies the region out. `whole`
// must be contiguous, and `flat` must have the region's size.
void PutRegion(const at::Tensor& whole, const Region& region, const at::Tensor& flat);
at::Tensor TakeRegion(const at::Tensor& whole, const Region& region);

}  // namespace keel
