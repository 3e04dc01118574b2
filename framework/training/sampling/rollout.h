// How to sample, and what sampling gives.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/token_id.h"

namespace keel {

// The filters apply in transformers' order: the temperature, top-k, top-p and then min-p.
struct SampleOptions {
  // The temperature of the log-probabilities that go with the samples. Greedy decoding has no
  // distribution of its own, so it uses the model's.
  double scoring_temperature() const { return temperature > 0 ? temperature : 1; }

  int64_t responses = 1;  // For each prompt.
  int64_t max_tokens = 256;
  double temperature = 1;  // 0 is greedy.
  int64_t top_k = 0;       // 0 keeps all tokens.
  double top_p = 1;
  double min_p = 0;
  std::vector<std::string> stop;  // A response ends with the token that completes one of these.
};

// One sampled response.
struct Rollout {
  std::vector<TokenId> ids;  // They include the end token, if the model wrote one.
  // Each token's log-probability at the scoring temperature, before the other filters.
  std::vector<double> log_probs;
  bool finished = false;  // False if the response was cut off at a limit on its length.

  // NaN stands for a reward that is missing. The parts are those of a sum of rewards, in the
  // config's order and without their coefficients.
  double reward = std::numeric_limits<double>::quiet_NaN();
  std::vector<double> reward_parts;
};

// A prompt with its responses. The two views are of memory that the prompt's Dataset owns.
struct RolloutGroup {
  int64_t row = 0;  // The prompt's index in its data set.
  TokenSpan prompt;
  std::string_view row_text;  // See Example::row.
  std::vector<Rollout> rollouts;
};

using RolloutGroups = std::vector<RolloutGroup>;

}  // namespace keel
