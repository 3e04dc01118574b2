// The steps of Job::Load for a job that samples, and what sampling needs to know of the job.
#pragma once

#include <cstdint>
#include <set>

#include "framework/runtime/job/job.h"

namespace keel {

// Checks that the rewards can score the job's prompts, and sets `stand_in_rollouts`. It loads the
// tokenizer, if the job has one.
absl::Status PrepareSampling(Job& job, Purpose purpose);

// Whether the job has a tokenizer to load. A job on token ids may have none.
bool HasTokenizer(const Job& job);

// Returns the most tokens in a prompt plus a response: data.max_length, or a model's own limit.
int64_t LongestSampledSequence(const Job& job);

// Returns every token that ends a response: those of the tokenizer, which may be null, of
// config.json and generation_config.json, and those that the job's rows and their chat template end
// in.
absl::StatusOr<std::set<TokenId>> EndTokensOf(const Job& job, const Tokenizer* tokenizer);

}  // namespace keel
