// How much of a model is trained, for estimates of memory and FLOPs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "framework/training/architecture/model.h"

namespace keel {

// Returns the index of the first block with a trained parameter. No backward pass runs below it. If
// only a head is trained, this is the number of blocks.
int64_t FirstTrainedBlock(const Model& model);

// The default value describes a model that is trained in full.
struct TrainedShare {
  static constexpr double kAllLayers = std::numeric_limits<double>::infinity();

  // `model` must have been built for one rank.
  static TrainedShare Of(const Model& model);

  // For at most `layers` of the model's layers, TrainedLayers returns the trained weights in units
  // of a layer's weights. MatmulPasses returns the matmul FLOPs of the forward and backward passes,
  // in units of a layer's forward pass.
  double TrainedLayers(double layers) const { return std::min(layers, trained_layers) * of_layer; }
  double MatmulPasses(double layers) const {
    return layers + std::min(layers, backward_layers) + TrainedLayers(layers) +
           2 * std::min(layers, trained_layers) * of_adapter;
  }

  double trained_layers = kAllLayers;   // How many layers have a trained parameter.
  double backward_layers = kAllLayers;  // How many layers run a backward pass.
  // The trained weights of the layer that has the most, as a fraction of a layer's weights. The
  // second figure is the part of those that an adapter adds.
  double of_layer = 1;
  double of_adapter = 0;
  bool embedding = true;
  bool head = true;
};

}  // namespace keel
