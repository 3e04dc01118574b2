// Chooses the sizes of micro-batches and of the head's chunks from a GPU's memory. These sizes
// affect speed and memory, but change the results only by rounding.
#pragma once

#include <cstdint>

#include "framework/training/planner/estimate.h"

namespace keel {

// Which sizes the config leaves to be chosen.
struct OpenSizes {
  bool any() const { return micro_batch_tokens || head_chunk_tokens || head_kept_bytes; }

  bool micro_batch_tokens = false;
  bool head_chunk_tokens = false;
  bool head_kept_bytes = false;
};

struct SizingRequest {
  JobSize job;              // Its example is the largest that cannot be split.
  int64_t step_tokens = 0;  // The tokens in a typical global batch.
  double memory_bytes = 0;  // The GPU's memory, or this rank's share of it.
  OpenSizes open;
};

// The part of a GPU's memory that the estimate may fill. The rest is for CUDA, NCCL, fragmentation
// and the estimate's own error.
double UsableBytes(double memory_bytes);

// Sets the open sizes in `settings` to the fastest that are estimated to fit. If none fit, it
// changes nothing and returns false.
bool ChooseBatchSizes(const SizingRequest& request, const Layout& layout, EngineSettings& settings);
// This form is for many layouts on one mesh. `stages` comes from BusiestStages.
bool ChooseBatchSizes(const SizingRequest& request, const Layout& layout,
                      const std::vector<StageModels>& stages, EngineSettings& settings);

}  // namespace keel
