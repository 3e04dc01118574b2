#include "framework/runtime/launch/slurm_lists.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace keel {
namespace {

// Takes from the front of `text` the characters that `belongs` accepts.
template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate belongs) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view TakeDigits(std::string_view& text) { return TakeWhile(text, absl::ascii_isdigit); }

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; }

// A part of a node list, such as "rack[1-2]gpu[01,03]-ib" or "01,03".
struct Names {
  std::string first;
  bool several = false;
};

// Consumes text such as "01-04,07]". A number keeps its leading zeros.
std::optional<Names> TakeRanges(std::string_view& text) {
  Names numbers;
  do {
    const std::string_view low = TakeDigits(text);
    const std::string_view high = absl::ConsumePrefix(&text, "-") ? TakeDigits(text) : low;
    if (low.empty() || high.empty()) return std::nullopt;
    numbers.several |= low != high || !numbers.first.empty();
    if (numbers.first.empty()) numbers.first = low;
  } while (absl::ConsumePrefix(&text, ","));
  if (!absl::ConsumePrefix(&text, "]")) return std::nullopt;
  return numbers;
}

// Consumes text such as "rack[1-2]gpu[01,03]-ib".
std::optional<Names> TakePattern(std::string_view& text) {
  Names names{.first = std::string(TakeWhile(text, IsInName))};
  while (absl::ConsumePrefix(&text, "[")) {
    const std::optional<Names> numbers = TakeRanges(text);
    if (!numbers) return std::nullopt;
    absl::StrAppend(&names.first, numbers->first, TakeWhile(text, IsInName));
    names.several |= numbers->several;
  }
  if (names.first.empty()) return std::nullopt;
  return names;
}

std::optional<Names> ParseNodeList(std::string_view text) {
  std::optional<Names> names = TakePattern(text);
  while (names && absl::ConsumePrefix(&text, ",")) {
    if (!TakePattern(text)) return std::nullopt;
    names->several = true;
  }
  if (!text.empty()) return std::nullopt;
  return names;
}

// Returns 0 if there is no number, or if it is too large.
int TakeCount(std::string_view& text) {
  int count = 0;
  return absl::SimpleAtoi(TakeDigits(text), &count) ? count : 0;
}

}  // namespace

absl::StatusOr<std::string> FirstNode(std::string_view node_list) {
  const std::optional<Names> names = ParseNodeList(node_list);
  if (!names) return InputError("expected a list of nodes such as gpu[01-04,07],login1");
  return names->first;
}

bool NamesOneNode(std::string_view node_list) {
  const std::optional<Names> names = ParseNodeList(node_list);
  return names && !names->several;
}

absl::StatusOr<std::vector<int>> ParseTasksPerNode(std::string_view list, int tasks) {
  std::vector<int> counts;
  int64_t total = 0;
  for (std::string_view item : absl::StrSplit(list, ',')) {
    const int count = TakeCount(item);
    const bool repeats = absl::ConsumePrefix(&item, "(x");
    const int nodes = repeats ? TakeCount(item) : 1;
    if (count == 0 || nodes == 0 || item != (repeats ? ")" : "")) {
      return InputError("expected counts of tasks such as 2(x3),1");
    }
    total += int64_t{count} * nodes;
    if (total > tasks) break;
    counts.insert(counts.end(), nodes, count);
  }
  if (total != tasks) return InputError("the counts do not add up to the step's ", tasks, " tasks");
  return counts;
}

}  // namespace keel
