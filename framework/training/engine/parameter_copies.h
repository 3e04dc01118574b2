// Parameters of which several ranks of one replica hold a copy.
#pragma once

#include "framework/training/engine/model_runner.h"

namespace keel {

// Among the ranks of a replica that hold the same elements of `parameter`, this returns true on
// exactly one. It does not communicate.
bool IsFirstCopy(const ModelRunner& runner, const Parameter& parameter);

// Returns the part of `slice.elements` that this rank saves, or counts in a sum over the whole
// model. Exactly one rank has each element: replicas that all hold a slice divide it among them.
Range ShareOf(const ModelRunner& runner, const OwnedSlice& slice);

// Sums the gradients of the parameters that several ranks of one replica hold: over tp for those
// that are not sharded, and over the first and last stage for a tied embedding. All ranks must call
// this together.
void SumGradientsOfCopies(const ModelRunner& runner, const std::vector<OwnedSlice>& slices);

}  // namespace keel
