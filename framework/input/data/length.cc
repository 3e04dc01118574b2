#include "framework/input/data/length.h"

#include <algorithm>

#include "framework/core/base/range.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

// Consecutive pieces overlap by one token, because a piece's first token is not scored.
void CutIntoPieces(const Example& document, int64_t max_length, LengthCounts& counts,
                   const std::function<void(const Example&)>& keep) {
  KEEL_CHECK(document.prompt.empty() && document.responses.size() == 1 && document.masks.empty());
  const TokenSpan tokens = document.responses.front();
  const int64_t targets = std::ssize(tokens) - 1;
  if (targets < 1) {
    ++counts.dropped_rows;
    ++counts.empty_documents;
  }
  if (std::ssize(tokens) > max_length) ++counts.cut_documents;
  for (int64_t start = 0; start < targets; start += max_length - 1) {
    const int64_t count = std::min(max_length - 1, targets - start);
    Example piece = {.responses = {tokens.subspan(start, count + 1)}, .numbers = document.numbers};
    for (auto& [per, values] : piece.numbers) {
      if (per == Per::kToken) values = values.subspan(start, count);
    }
    keep(piece);
  }
}

int64_t LongestSequence(const OwnedExample& row) {
  int64_t longest = 0;
  for (const auto& response : row.responses) longest = std::max(longest, std::ssize(response));
  if (row.responses.empty()) longest = 1;  // A prompt to sample from must leave room for a token.
  return std::ssize(row.prompt) + longest;
}

// Cuts each overlong response after its last scored token that fits. The prompt and the other
// responses are unchanged. Returns false if an overlong response has no such token.
bool Truncate(OwnedExample& row, int64_t max_length) {
  const int64_t free_tokens = max_length - std::ssize(row.prompt);
  if (row.responses.empty()) return free_tokens > 0;
  for (size_t i = 0; i < row.responses.size(); ++i) {
    if (std::ssize(row.responses[i]) <= free_tokens) continue;
    const std::vector<int64_t> scored = row.ScoredIndices(i);
    const auto beyond = std::ranges::lower_bound(scored, free_tokens);
    if (beyond == scored.begin()) return false;
    row.Keep(i, Indices({0, *(beyond - 1) + 1}));
  }
  return true;
}

}  // namespace

LengthCounts& LengthCounts::operator+=(const LengthCounts& other) {
  truncated_rows += other.truncated_rows;
  dropped_rows += other.dropped_rows;
  empty_documents += other.empty_documents;
  unscored_rows += other.unscored_rows;
  equal_pairs += other.equal_pairs;
  cut_documents += other.cut_documents;
  return *this;
}

absl::Status FitToLength(std::vector<OwnedExample> row, int64_t max_length, Overflow overflow,
                         LengthCounts& counts, const std::function<void(const Example&)>& keep) {
  if (row.empty()) {
    ++counts.dropped_rows;
    ++counts.unscored_rows;
    return absl::OkStatus();
  }
  if (row[0].is_document) {
    row[0].Visit([&](const Example& whole) { CutIntoPieces(whole, max_length, counts, keep); });
    return absl::OkStatus();
  }
  int64_t length = 0;
  for (const OwnedExample& example : row) length = std::max(length, LongestSequence(example));
  const bool too_long = length > max_length;
  if (too_long && overflow == Overflow::kRefuse) {
    return InputError("the row has a sequence of ", Counted(length, "token"),
                      ", over data.max_length = ", max_length,
                      R"(; raise that, or set data.overflow to "truncate" or "drop")");
  }
  std::vector<OwnedExample> kept;
  for (OwnedExample& example : row) {
    if (!too_long || (overflow == Overflow::kTruncate && Truncate(example, max_length))) {
      kept.push_back(std::move(example));
    }
  }
  if (!kept.empty() && kept[0].is_pair_of_equals()) {
    kept.clear();
    ++counts.equal_pairs;
  }
  if (kept.empty()) {
    ++counts.dropped_rows;
  } else if (too_long) {
    ++counts.truncated_rows;
  }
  for (const OwnedExample& example : kept) example.Visit(keep);
  return absl::OkStatus();
}

}  // namespace keel
