#include "framework/core/base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <array>
#include <string>

#include <pcre2.h>

namespace keel {
namespace {

std::string MessageOfPcre(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

absl::StatusOr<Regex> Regex::Compile(std::string_view expression) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  Regex regex;
  regex.code_.reset(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &error, &offset, nullptr),
      pcre2_code_free);
  if (regex.code_ == nullptr) return InputError(MessageOfPcre(error), ", at byte ", offset);
  return regex;
}

absl::StatusOr<std::optional<Regex::Groups>> Regex::FindLast(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  std::optional<Groups> last;
  for (size_t start = 0; start <= text.size();) {
    const int found =
        pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                    last ? PCRE2_NOTEMPTY : 0, match.get(), nullptr);
    if (found == PCRE2_ERROR_NOMATCH) break;
    if (found < 0) return RunError("the regular expression gave up: ", MessageOfPcre(found));
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    Groups groups(pcre2_get_ovector_count(match.get()));
    for (size_t i = 0; i < groups.size(); ++i) {
      if (bounds[2 * i] < bounds[2 * i + 1])
        groups[i] = text.substr(bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]);
    }
    last = std::move(groups);
    start = bounds[1];
  }
  return last;
}

}  // namespace keel
