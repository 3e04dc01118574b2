// A data set of tokenised examples, in file order.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "framework/input/data/example.h"

namespace keel {

class CacheEntry;

class Dataset {
 public:
  Dataset() = default;
  explicit Dataset(std::vector<NumberColumn> columns) : columns_(std::move(columns)) {}

  // Appends a copy of `example`, which must have numbers for each of columns().
  void Add(const Example& example);

  // Appends the examples of a cache entry without copying them. This must not be called after Add.
  void Append(std::shared_ptr<const CacheEntry> entry);

  // Returns the examples at `indices`, in that order, without copying those of cache entries.
  // Nothing may be added to the result.
  Dataset Subset(std::vector<int64_t> indices) const;

  int64_t size() const {
    return subset_ ? std::ssize(*subset_) : entry_starts_.back() + std::ssize(added_);
  }

  // Returns the number of tokens in all sequences. A prompt counts once for each of its responses.
  int64_t tokens() const { return tokens_; }

  // Returns the length of the longest sequence, which is a prompt plus one response.
  int64_t longest_sequence() const { return longest_sequence_; }

  const std::vector<NumberColumn>& columns() const { return columns_; }

  // Returns a view that stays valid while the data set lives, even if the data set is moved.
  Example operator[](int64_t index) const;

  // Releases the memory-mapped pages of the cache that have been read so far. Views stay valid.
  void DropPages() const;

 private:
  std::vector<NumberColumn> columns_;
  std::vector<std::shared_ptr<const CacheEntry>> entries_;
  // The index of each entry's first example, followed by the end of the last entry.
  std::vector<int64_t> entry_starts_ = {0};
  std::vector<std::vector<char>> added_;  // One serialised record for each example given to Add.
  std::shared_ptr<const std::vector<int64_t>> subset_;  // If it is set, only these examples count.
  int64_t tokens_ = 0;
  int64_t longest_sequence_ = 0;
};

}  // namespace keel
