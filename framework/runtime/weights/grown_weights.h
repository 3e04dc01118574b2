// The weights of a model whose vocabulary has grown.
#pragma once

#include "framework/training/architecture/model.h"
#include "framework/training/architecture/weight_source.h"

namespace keel {

// `weights` are those of `original`. The result serves a model that differs from it only in having
// more rows in its embedding table and its head. Each new row is the mean of the old ones, so a new
// token starts with an average logit, and the model's other predictions barely change.
WeightSource WithNewRows(WeightSource weights, const Architecture& original);

}  // namespace keel
