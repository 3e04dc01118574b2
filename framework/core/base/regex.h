// Perl-compatible regular expressions over UTF-8 text.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

struct pcre2_real_code_8;

namespace keel {

// Any number of threads may share one.
class Regex {
 public:
  // Item 0 is the whole match, and item i is group i, which is empty if it took no part.
  using Groups = std::vector<std::string_view>;

  static absl::StatusOr<Regex> Compile(std::string_view expression);

  // Returns the last of the matches that do not overlap, as views of `text`. It is an error if the
  // search backtracks past PCRE2's limit.
  absl::StatusOr<std::optional<Groups>> FindLast(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace keel
