// Tokenised examples, in file order.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "framework/data/example.h"

namespace keel {

class Dataset {
 public:
  Dataset() = default;
  explicit Dataset(std::vector<NumberColumn> columns) : columns_(std::move(columns)) {}

  // Copies the example, which has numbers for each column.
  void Add(const Example& example);

  int64_t size() const { return std::ssize(example_starts_) - 1; }

  const std::vector<NumberColumn>& columns() const { return columns_; }

  // The view is valid until the next Add, and while the data set lives; moving it is no harm.
  Example operator[](int64_t index) const;

 private:
  // A prompt or a response.
  struct Part {
    size_t page;
    size_t start;
    size_t size;
  };

  struct Cell {
    Per per;
    size_t start;
    size_t size;
  };

  void AddPart(TokenSpan tokens);

  // In pages, because one growing array would hold every token twice while it moves.
  std::vector<std::vector<TokenId>> pages_;
  std::vector<Part> parts_;                    // A prompt, then its responses.
  std::vector<int64_t> example_starts_ = {0};  // Into parts_.

  std::vector<NumberColumn> columns_;
  std::vector<Cell> cells_;  // [examples, columns], into numbers_.
  std::vector<double> numbers_;
};

}  // namespace keel
