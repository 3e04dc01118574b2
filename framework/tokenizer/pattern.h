// The regular expressions of tokenizer.json, which are written for Oniguruma, run on PCRE2.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/base/status.h"

struct pcre2_real_code_8;

namespace keel {

// Any number of threads may use one.
class Pattern {
 public:
  enum class Gaps { kKeep, kDrop };

  // Syntax that the two libraries read differently is translated, or else refused by name.
  static absl::StatusOr<Pattern> Compile(std::string_view expression);

  // Cuts `text` (valid UTF-8) at both ends of every match, and appends the pieces that are not
  // empty: the matches and, if they are kept, the gaps between them.
  absl::Status Split(std::string_view text, Gaps gaps, std::vector<std::string_view>& pieces) const;

 private:
  explicit Pattern(std::shared_ptr<pcre2_real_code_8> code) : code_(std::move(code)) {}

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace keel
