// The size of the KV cache, and how its rows are divided. A row holds one token's keys and values.
#pragma once

#include <cstdint>

#include <c10/core/ScalarType.h>

#include "framework/core/base/range.h"
#include "framework/training/architecture/model.h"

namespace keel {

// These change the speed of sampling, and not the samples.
struct CacheLimits {
  double bytes = 0;       // On each rank.
  int64_t sequences = 0;  // The most responses that a replica writes at once.
};

// What one replica has to sample.
struct CacheDemand {
  int64_t sequences = 0;
  int64_t responses_per_prompt = 1;
  int64_t prompt_tokens = 0;  // Of the longest prompt.
  int64_t response_tokens = 0;
};

// The cache has slots for prompts, followed by slots for responses. As in training, a prompt's last
// token belongs to each of its responses, and a response's last token is never an input.
struct CachePlan {
  // Returns the plan with the most response slots that `limits` allow. If they allow none, the plan
  // has one, and exceeds them.
  static CachePlan For(const CacheDemand& demand, const CacheLimits& limits, double row_bytes);

  int64_t rows() const { return ResponseStart(response_slots); }
  int64_t PromptStart(int64_t slot) const { return slot * prompt_rows; }
  int64_t ResponseStart(int64_t slot) const {
    return PromptStart(prompt_slots) + slot * response_rows;
  }

  int64_t prompt_slots = 0;
  int64_t prompt_rows = 0;
  int64_t response_slots = 0;
  int64_t response_rows = 0;
};

// Returns the bytes of a row for `layers` layers, on the one of `tp` ranks that has the most.
double CacheRowBytes(const ModelShape& shape, int64_t layers, int tp, c10::ScalarType type);

}  // namespace keel
