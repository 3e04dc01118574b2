// Rewrites text before it is cut into words: the "normalizer" of tokenizer.json.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/input/tokenizer/rewritten_text.h"

namespace keel {

// Any number of NFC, Prepend and Replace steps.
class Normalizer {
 public:
  struct Result {
    // Turns ends in `text` into ends in the original.
    void MapBack(std::span<Token> tokens) const;

    std::string_view text;  // Points into the last of `versions`, or else into the original.
    std::vector<RewrittenText> versions;
  };

  static absl::StatusOr<Normalizer> Read(const Json& stage);

  // `text` must be valid UTF-8.
  Result Apply(std::string_view text) const;

 private:
  using Step = std::function<void(std::string_view text, RewrittenText& result)>;

  static absl::StatusOr<Step> ReadStep(const Json& step);

  std::vector<Step> steps_;
};

}  // namespace keel
