// Tokenised examples, in file order.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/data/example.h"

namespace keel {

class Dataset {
 public:
  // Copies the example's tokens.
  void Add(const Example& example);

  int64_t size() const { return std::ssize(example_starts_) - 1; }

  // The view is valid until the next Add, and while the data set lives; moving it is no harm.
  Example operator[](int64_t index) const;

 private:
  std::vector<TokenId> tokens_;
  std::vector<int64_t> part_starts_ = {0};     // Into tokens_: a prompt, then its responses.
  std::vector<int64_t> example_starts_ = {0};  // Into part_starts_.
};

}  // namespace keel
