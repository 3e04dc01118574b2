// The [sample] section.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/core/config/options.h"
#include "framework/training/sampling/sampler.h"

namespace keel {

struct SampleSettings {
  // `usual_responses` is how many responses training samples unless the config says otherwise.
  static absl::StatusOr<SampleSettings> Read(Options sample, int64_t usual_responses);

  // Returns the cache's limits for a rank that has `memory_bytes` of memory.
  CacheLimits LimitsFor(double memory_bytes) const {
    return {cache_bytes > 0 ? cache_bytes : memory_bytes / 4, max_sequences};
  }

  std::shared_ptr<const Sampler> sampler;
  SampleOptions for_training;
  SampleOptions for_generate;
  SampleOptions for_evaluation;
  double cache_bytes = 0;
  int64_t max_sequences = 0;
  int64_t logged_prompts = 0;
  bool generates_held_out = false;
};

}  // namespace keel
