// Tiny jobs that sample.
#pragma once

#include <string>

#include "tests/support/jobs.h"

namespace keel {

// Rows of prompts of 1 to 9 tokens.
std::string RaggedPrompts(int count);

// A copy of a tiny model for which a sixth of the tokens end a response, so that lengths vary.
class ModelWithEndTokens {
 public:
  static constexpr int kEndTokens = 6;  // They are the ids below this.

  explicit ModelWithEndTokens(const fs::path& source = "tests/data/architectures/llama");

  const fs::path& path() const { return folder_.path(); }

 private:
  TestFolder folder_;
};

// What a rank's model sampled for all of the job's prompts, and what it gives the same tokens in a
// training pass.
struct Sampled {
  std::vector<Ids> ids;
  std::vector<bool> finished;
  at::Tensor log_probs;
  at::Tensor training_log_probs;
};

// The config must name the online trainer. All ranks must get the same responses.
Sampled SampleWith(const Config& config, std::string_view label = "test");

}  // namespace keel
