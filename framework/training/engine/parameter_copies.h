// Parameters of which several ranks of one replica hold a copy.
#pragma once

#include "framework/training/engine/model_runner.h"

namespace keel {

// Of the ranks of a replica that hold the same elements, this is true on exactly one. It is no
// collective.
bool IsFirstCopy(const ModelRunner& runner, const Parameter& parameter);

// Sums the gradients of what several ranks of one replica hold: over tp for parameters that are not
// split, and over the ends of the pipeline for a tied table. All ranks call this together.
void SumGradientsOfCopies(const ModelRunner& runner);

}  // namespace keel
