// Runs the regular expressions of tokenizer.json, which are written for Oniguruma, on PCRE2.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/status.h"

struct pcre2_real_code_8;

namespace keel {

// A compiled regular expression. Any number of threads may share one.
class Pattern {
 public:
  // Selects the pieces that Split returns. A gap is the text between matches.
  enum class Pieces { kMatchesAndGaps, kMatches, kGaps, kEndingWithMatches, kStartingWithMatches };

  // Syntax that Oniguruma and PCRE2 read differently is translated if possible. Otherwise the error
  // names the unsupported syntax.
  static absl::StatusOr<Pattern> Compile(std::string_view expression);
  static absl::StatusOr<Pattern> Literal(std::string_view text);

  // Splits `text`, which must be valid UTF-8, and appends the non-empty pieces to `pieces`.
  absl::Status Split(std::string_view text, Pieces kind,
                     std::vector<std::string_view>& pieces) const;

 private:
  explicit Pattern(std::shared_ptr<pcre2_real_code_8> code) : code_(std::move(code)) {}

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace keel
