// The regular expressions of tokenizer.json, which are written for Oniguruma, run on PCRE2.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/status.h"

struct pcre2_real_code_8;

namespace keel {

// Any number of threads may use one.
class Pattern {
 public:
  // What a text is cut into. A gap is the text between matches.
  enum class Pieces { kMatchesAndGaps, kMatches, kGaps, kEndingWithMatches, kStartingWithMatches };

  // Syntax that the two libraries read differently is translated, or else refused by name.
  static absl::StatusOr<Pattern> Compile(std::string_view expression);
  static absl::StatusOr<Pattern> Literal(std::string_view text);

  // Cuts `text` (valid UTF-8), and appends the pieces that are not empty.
  absl::Status Split(std::string_view text, Pieces kind,
                     std::vector<std::string_view>& pieces) const;

 private:
  explicit Pattern(std::shared_ptr<pcre2_real_code_8> code) : code_(std::move(code)) {}

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace keel
