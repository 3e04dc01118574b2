// Estimates a step's memory, communication and FLOPs on one rank, from sizes alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "framework/compute/collectives/layout.h"
#include "framework/training/architecture/model.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/workload.h"
#include "framework/training/planner/stage_models.h"
#include "framework/training/sampling/cache_plan.h"

namespace keel {

// Describes a job that uses the GPU's flash attention.
struct FlashAttentionUse {
  int64_t longest_sequence = 0;
  int multiprocessors = 0;  // How many SMs a deterministic backward pass uses; otherwise 0.
};

// Describes a job that samples.
struct SamplingSize {
  CacheDemand demand;  // Of all replicas together.
  CacheLimits limits;
  int64_t reward_model_weights = 0;
};

// The sizes of a job, simplified so that all of its examples are alike.
struct JobSize {
  std::vector<ModelShape> models;  // The model, and its reference if it has one.
  Workload example;
  int64_t global_batch = 0;
  std::optional<FlashAttentionUse> flash_attention;
  std::optional<SamplingSize> sampling;
  TrainedShare trained;
  bool reference_shares_frozen = false;
  bool optimizer_on_host = false;
};

// The bytes that a rank sends in a step, by the group of ranks that they go to.
struct GroupTraffic {
  double total() const { return sp + cp + tp + pp + replicas + ep; }

  double sp = 0;
  double cp = 0;
  double tp = 0;
  double pp = 0;
  double replicas = 0;
  double ep = 0;
};

// Each figure is the maximum over the ranks.
struct Estimate {
  // Sampling and training take turns, so their memory is not added up.
  double memory_bytes() const { return state_bytes + std::max(activation_bytes, sampling_bytes); }

  // The memory beyond that of an idle process. The state is the weights, the gradients, the
  // optimizer's state and ZeRO's buffers.
  double state_bytes = 0;
  double activation_bytes = 0;

  double sent_bytes = 0;
  // This includes recomputation, and counts the pipeline bubble as if it were work.
  double flops = 0;

  // The KV cache, a decoding step's logits, and the weights that ZeRO-3 gathers for sampling.
  double sampling_bytes = 0;

  GroupTraffic sent_by_group;  // Of the rank that sends the most.
};

// The layout must pass CheckLayout.
Estimate EstimateRank(const JobSize& job, const EngineSettings& settings, const Layout& layout);
// This form is for many estimates on one mesh. `stages` comes from BusiestStages.
Estimate EstimateRank(const JobSize& job, const EngineSettings& settings, const Layout& layout,
                      const std::vector<StageModels>& stages);

// Returns whether the estimated memory is at most `bytes`. It is quicker than a whole estimate.
bool FitsInMemory(const JobSize& job, const EngineSettings& settings, const Layout& layout,
                  const std::vector<StageModels>& stages, double bytes);

}  // namespace keel
