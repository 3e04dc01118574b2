// Moving a region's elements between a whole parameter and a flat tensor.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/parameter.h"
#include "framework/output/run_folder/manifest.h"

namespace keel {

// These elements of this rank's part of a parameter.
inline Region RegionOf(const Parameter& parameter, Range elements) {
  return {parameter.shard.dim, parameter.shard.range, elements};
}

// False only if the two have no element in common.
bool MayOverlap(const Region& a, const Region& b, at::IntArrayRef shape);

// `whole` is contiguous, and `flat` has the region's size.
void PutRegion(const at::Tensor& whole, const Region& region, const at::Tensor& flat);
at::Tensor TakeRegion(const at::Tensor& whole, const Region& region);

}  // namespace keel
