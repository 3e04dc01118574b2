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
  // A prompt or a response.
  struct Part {
    size_t page;
    size_t start;
    size_t size;
  };

  void AddPart(TokenSpan tokens);

  // In pages, because one growing array would hold every token twice while it moves.
  std::vector<std::vector<TokenId>> pages_;
  std::vector<Part> parts_;                    // A prompt, then its responses.
  std::vector<int64_t> example_starts_ = {0};  // Into parts_.
};

}  // namespace keel
