// Continuous batching: decides which responses are being written, and where in the cache they are.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "framework/training/sampling/cache_plan.h"

namespace keel {

// Responses are numbered across prompts, so response n answers prompt n / responses_per_prompt.
// They start in that order, each as soon as the cache has a slot for it and one for its prompt.
class ResponseScheduler {
 public:
  struct Running {
    int64_t response = 0;
    int64_t prompt = 0;
    int64_t response_slot = 0;
    int64_t prompt_slot = 0;
  };

  ResponseScheduler(Range responses, int64_t responses_per_prompt, const CachePlan& plan);

  // Starts as many responses as fit. Returns those whose prompts must first be put in the cache,
  // which is one for each such prompt.
  std::vector<Running> StartMore();

  // Frees the slot of running()[index], and that of its prompt if no response needs it any more.
  void End(size_t index);

  const std::vector<Running>& running() const { return running_; }
  int64_t unfinished() const { return waiting_.size() + std::ssize(running_); }

 private:
  struct CachedPrompt {
    int64_t slot = 0;
    int64_t readers = 0;
  };

  Range waiting_;
  int64_t responses_per_prompt_;
  std::vector<int64_t> free_response_slots_;
  std::vector<int64_t> free_prompt_slots_;
  std::map<int64_t, CachedPrompt> cached_prompts_;
  std::vector<Running> running_;
};

}  // namespace keel
