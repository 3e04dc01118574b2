// Reads back a run's samples.jsonl. docs/runs.md gives the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/token_id.h"

namespace keel {

// One line of the file: a prompt with its responses.
struct LoggedSample {
  struct Answer {
    std::vector<TokenId> ids;
    std::string text;  // The ids as numbers, if the run had no tokenizer.
    std::optional<double> reward;
    bool finished = false;
  };

  int64_t step = 0;
  std::string split;  // "train" or "eval".
  int64_t row = 0;
  std::string prompt;  // A conversation has a line "role: content" for each message.
  std::vector<Answer> answers;
};

// These return no samples for a run that logged none, and skip an incomplete last line.
absl::StatusOr<std::vector<LoggedSample>> ReadSamples(const fs::path& run);
// Returns only the samples of the last step that has any. It reads no more of the file than that.
absl::StatusOr<std::vector<LoggedSample>> ReadLastSamples(const fs::path& run);

}  // namespace keel
