// Tokenised examples, in file order.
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

  // Copies the example, which has numbers for each column.
  void Add(const Example& example);

  // Takes in an entry's examples where they lie. Not after an Add.
  void Append(std::shared_ptr<const CacheEntry> entry);

  int64_t size() const { return entry_starts_.back() + std::ssize(added_); }

  // In all sequences, so a prompt counts once for each of its responses.
  int64_t tokens() const { return tokens_; }

  // The most tokens in a prompt and one response together.
  int64_t longest_sequence() const { return longest_sequence_; }

  const std::vector<NumberColumn>& columns() const { return columns_; }

  // The view is valid while the data set lives; moving it is no harm.
  Example operator[](int64_t index) const;

  // Lets go of the cache's pages that were read so far. Views stay valid.
  void DropPages() const;

 private:
  std::vector<NumberColumn> columns_;
  std::vector<std::shared_ptr<const CacheEntry>> entries_;
  std::vector<int64_t> entry_starts_ = {0};  // And the end of the last.
  std::vector<std::vector<char>> added_;     // A record for each example.
  int64_t tokens_ = 0;
  int64_t longest_sequence_ = 0;
};

}  // namespace keel
