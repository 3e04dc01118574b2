// The part of a job's models that one rank of each pipeline stage holds. It depends on the mesh but
// not on ZeRO, recomputation or batch sizes, so a planner works it out once for many estimates.
#pragma once

#include <optional>
#include <vector>

#include "framework/compute/collectives/layout.h"
#include "framework/training/architecture/model.h"
#include "framework/training/engine/engine_settings.h"

namespace keel {

// One rank's part of one model. Sizes are in elements, and the sizes of activations are per token.
// If the layers differ, a layer's sizes are their mean.
struct StageModel {
  // Returns this part with only the experts that one of `ep` ranks holds.
  StageModel WithExpertsOverRanks(int ep) const;
  double largest_bundle() const {
    return std::max(layer_weights, ends > 0 ? vocabulary * width : 0);
  }

  double layers = 0;
  bool is_last = false;
  bool has_head = false;
  int ends = 0;               // How many of the embedding and the head it has.
  bool shares_table = false;  // Whether the other end of the pipeline holds its tied embedding too.
  double width = 0;
  double mlp = 0;
  double vocabulary = 0;
  double queries = 0;
  double attended_queries = 0;  // Inside attention, on the sp rank with the most heads.
  double attended_keys = 0;

  double layer_weights = 0;
  double active_weights = 0;  // Those of `layer_weights` that one token is multiplied with.
  double expert_weights = 0;  // Those of `layer_weights` that ep divides.
  double dispatched = 0;      // The elements that a layer sends to experts for each token.
  double weights = 0;
  double unsplit_weights = 0;  // Weights that tp replicates, whose gradients it must sum.
};

struct StageModels {
  int stage = 0;
  StageModel model;
  std::optional<StageModel> reference;
};

// Returns every stage, in order. `models` holds the model, and its reference if it has one.
std::vector<StageModels> AllStages(const std::vector<ModelShape>& models,
                                   const EngineSettings& settings, const Axes& size);

// Like AllStages, but leaves out the stages that cannot be the busiest in memory, traffic or FLOPs.
std::vector<StageModels> BusiestStages(const std::vector<ModelShape>& models,
                                       const EngineSettings& settings, const Axes& size);

}  // namespace keel
