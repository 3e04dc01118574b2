// The "normalizer" of tokenizer.json, which rewrites text before it is split into words.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/input/tokenizer/rewritten_text.h"

namespace keel {

// Supports any number of NFC, Prepend and Replace steps.
class Normalizer {
 public:
  struct Result {
    // Converts the tokens' end offsets in `text` to offsets in the original text.
    void MapBack(std::span<Token> tokens) const;

    std::string_view text;  // Points into the last of `versions`, or else into the original.
    std::vector<RewrittenText> versions;
  };

  static absl::StatusOr<Normalizer> Read(const Json& stage);

  // `text` must be valid UTF-8. If it `continues` other plain text, nothing is prepended to it.
  Result Apply(std::string_view text, bool continues = false) const;

 private:
  struct Step {
    std::function<void(std::string_view text, RewrittenText& result)> rewrite;
    bool prepends = false;
  };

  static absl::StatusOr<Step> ReadStep(const Json& step);

  std::vector<Step> steps_;
};

}  // namespace keel
