// Small pieces of messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

// `text` in double quotes, with control characters escaped and cut short if it is long.
std::string Quoted(std::string_view text);

// `text` with control characters and broken UTF-8 escaped, so that a terminal shows it as text.
std::string Printable(std::string_view text);

// "a", "a or b", "a, b or c", with `conjunction` in place of "or".
std::string ListOf(const std::vector<std::string>& items, std::string_view conjunction);

// `; did you mean "x"?` for the candidate nearest to `word`, or "" if none is near.
std::string DidYouMean(std::string_view word, const std::vector<std::string>& candidates);

// "1 row", "1,234 rows".
std::string Counted(int64_t count, std::string_view noun);

// "1,234,567".
std::string WithCommas(int64_t number);

// "1.5 GiB".
std::string HumanBytes(double bytes);

// Reads "80GB", "1.5 GiB" or "512M", which is 512 MiB. A unit is required.
absl::StatusOr<double> ParseBytes(std::string_view text);

// The shortest decimal form that reads back as the same double.
std::string ExactNumber(double number);

}  // namespace keel
