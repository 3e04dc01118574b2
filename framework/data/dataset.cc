#include "framework/data/dataset.h"

#include <algorithm>

#include "framework/base/status.h"

namespace keel {

void Dataset::Add(const Example& example) {
  AddPart(example.prompt);
  for (const TokenSpan response : example.responses) AddPart(response);
  example_starts_.push_back(std::ssize(parts_));

  KEEL_CHECK(example.numbers.size() == columns_.size());
  for (const auto& [per, values] : example.numbers) {
    cells_.push_back({per, numbers_.size(), values.size()});
    numbers_.insert(numbers_.end(), values.begin(), values.end());
  }
}

void Dataset::AddPart(TokenSpan tokens) {
  constexpr size_t kPageTokens = size_t{1} << 18;
  if (pages_.empty() || pages_.back().size() + tokens.size() > pages_.back().capacity()) {
    pages_.emplace_back().reserve(std::max(kPageTokens, tokens.size()));
  }
  std::vector<TokenId>& page = pages_.back();
  parts_.push_back({.page = pages_.size() - 1, .start = page.size(), .size = tokens.size()});
  page.insert(page.end(), tokens.begin(), tokens.end());
}

Example Dataset::operator[](int64_t index) const {
  KEEL_CHECK(index >= 0 && index < size());
  const auto part = [&](int64_t i) {
    return TokenSpan(pages_[parts_[i].page]).subspan(parts_[i].start, parts_[i].size);
  };
  Example example{.prompt = part(example_starts_[index])};
  for (int64_t i = example_starts_[index] + 1; i < example_starts_[index + 1]; ++i) {
    example.responses.push_back(part(i));
  }
  for (const Cell& cell : std::span(cells_).subspan(index * columns_.size(), columns_.size())) {
    example.numbers.push_back({cell.per, std::span(numbers_).subspan(cell.start, cell.size)});
  }
  return example;
}

}  // namespace keel
