// Everything about a step that is decided before its first forward pass.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/input/data/packing.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/workload.h"
#include "framework/training/objective/objective.h"

namespace keel {

// Each rank computes the plan by itself, without communicating.
struct StepPlan {
  // `batch` must outlive the plan.
  static StepPlan Of(const Batch& batch, Objective objective, const ModelShape& shape,
                     const ParallelState& state, const EngineSettings& settings);

  const Batch& batch;
  Objective objective;
  Workload workload;  // Of the whole batch.

  std::vector<ExampleList> examples_of_rank;  // The examples of each dp rank.
  // This rank's micro-batches, padded with empty ones so that every rank has the same number.
  std::vector<Pieces> micro_batches;
};

}  // namespace keel
