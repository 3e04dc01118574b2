#include "framework/input/data/dataset.h"

#include <algorithm>

#include "framework/core/base/status.h"
#include "framework/input/data/cache/entry.h"
#include "framework/input/data/cache/record.h"

namespace keel {

void Dataset::Add(const Example& example) {
  KEEL_CHECK(example.numbers.size() == columns_.size());
  AppendRecord(example, added_.emplace_back());
  tokens_ += CountTokens(example);
  longest_sequence_ = std::max(longest_sequence_, LongestSequence(example));
}

void Dataset::Append(std::shared_ptr<const CacheEntry> entry) {
  KEEL_CHECK(added_.empty());
  entry_starts_.push_back(size() + entry->totals().examples);
  tokens_ += entry->totals().tokens;
  longest_sequence_ = std::max(longest_sequence_, entry->totals().longest_sequence);
  entries_.push_back(std::move(entry));
}

Dataset Dataset::Subset(std::vector<int64_t> indices) const {
  constexpr int64_t kStrideExamples = 4096;
  KEEL_CHECK(subset_ == nullptr);
  Dataset some = *this;
  some.subset_ = std::make_shared<const std::vector<int64_t>>(std::move(indices));
  some.tokens_ = some.longest_sequence_ = 0;
  for (int64_t i = 0; i < some.size(); ++i) {
    const Example example = some[i];
    some.tokens_ += CountTokens(example);
    some.longest_sequence_ = std::max(some.longest_sequence_, LongestSequence(example));
    if (i % kStrideExamples == 0) DropPages();
  }
  return some;
}

Example Dataset::operator[](int64_t index) const {
  KEEL_CHECK(index >= 0 && index < size());
  if (subset_) index = (*subset_)[index];
  if (index >= entry_starts_.back()) return ReadRecord(added_[index - entry_starts_.back()]);
  const auto start = std::ranges::upper_bound(entry_starts_, index) - 1;
  return (*entries_[start - entry_starts_.begin()])[index - *start];
}

void Dataset::DropPages() const {
  for (const auto& entry : entries_) entry->DropPages();
}

}  // namespace keel
