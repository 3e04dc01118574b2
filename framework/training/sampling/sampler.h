// The extension point for samplers, which generate responses from the model being trained.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "framework/core/base/random.h"
#include "framework/input/tokenizer/tokenizer.h"
#include "framework/training/engine/step_stage.h"
#include "framework/training/sampling/cache_plan.h"
#include "framework/training/sampling/rollout.h"

namespace keel {

struct SampleRequest {
  struct Prompt {
    TokenSpan ids;  // There is at least one, and fewer than `max_length`.
    // The token at index t of response r is drawn with the noise noise.Branch(r).Branch(t).
    RandomStream noise;
  };

  std::vector<Prompt> prompts;
  SampleOptions options;
  int64_t max_length = 0;  // The most tokens in a prompt plus one response.
  std::set<TokenId> end_tokens;
  const Tokenizer* tokenizer = nullptr;  // It is needed only for stop strings.
  CacheLimits cache;
  // If set, it receives how many of the tokens that this rank might write are behind it.
  Progress progress;
};

class Sampler {
 public:
  static constexpr std::string_view kKind = "sampler";

  virtual ~Sampler() = default;

  // Returns options.responses rollouts for the first prompt, then those for the second, and so on.
  // All ranks must call this together with the same request, and they get the same result.
  virtual absl::StatusOr<std::vector<Rollout>> Sample(const SampleRequest& request,
                                                      ModelRunner& model,
                                                      const EngineSettings& settings) const = 0;
};

}  // namespace keel
