// Cuts text into words, which no token crosses: the "pre_tokenizer" of tokenizer.json.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "framework/base/json.h"
#include "framework/base/status.h"
#include "framework/tokenizer/pattern.h"

namespace keel {

// Any number of Split and Digits steps, and then one ByteLevel step.
class PreTokenizer {
 public:
  static absl::StatusOr<PreTokenizer> Read(const Json& stage);

  // Visits the words of `text` (valid UTF-8) in order. A word is valid only during its visit.
  absl::Status ForEachWord(std::string_view text,
                           const std::function<void(std::string_view)>& visit) const;

 private:
  struct Split {
    Pattern pattern;
    Pattern::Gaps gaps;
  };

  static absl::StatusOr<Split> ReadSplit(const Json& step);

  std::vector<Split> splits_;
  bool add_prefix_space_ = false;
  std::optional<Pattern> word_pattern_;
};

}  // namespace keel
