// What a step would cost a rank, from sizes alone.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "framework/compute/collectives/layout.h"
#include "framework/training/architecture/model.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/workload.h"

namespace keel {

// Attention through the GPU's flash attention.
struct FlashAttentionUse {
  int64_t longest_sequence = 0;
  int multiprocessors = 0;  // Over which a deterministic backward pass is split; otherwise 0.
};

// A job all of whose examples are alike.
struct JobSize {
  std::vector<ModelShape> models;  // The model, and its reference if it has one.
  Workload example;
  int64_t global_batch = 0;
  std::optional<FlashAttentionUse> flash_attention;
};

// Each figure is that of the rank for which it is largest.
struct Estimate {
  double memory_bytes() const { return state_bytes + activation_bytes; }

  // Above an idle process. The state is weights, gradients, the optimizer's state and ZeRO's
  // buffers.
  double state_bytes = 0;
  double activation_bytes = 0;

  double sent_bytes = 0;
  // With recomputation, and with the time that a stage idles counted as work.
  double flops = 0;
};

// The layout must pass CheckLayout.
Estimate EstimateRank(const JobSize& job, const EngineSettings& settings, const Layout& layout);

}  // namespace keel
