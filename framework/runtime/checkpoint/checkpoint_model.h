// Uses a checkpoint's weights as a model, without exporting them first.
#pragma once

#include "framework/runtime/weights/trained_weights.h"

namespace keel {

// Describes the weights of the checkpoint in `folder`. Its checksums are verified when the weights
// are first opened.
TrainedWeights WeightsOfCheckpoint(const fs::path& folder, const Manifest& manifest);

// Returns the model of a checkpoint that holds all of its weights.
absl::StatusOr<ModelSource> WholeModelOf(const TrainedWeights& checkpoint);

}  // namespace keel
