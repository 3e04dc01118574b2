#include "framework/data/dataset.h"

#include "framework/base/status.h"

namespace keel {

void Dataset::Add(const Example& example) {
  const auto add_part = [&](TokenSpan part) {
    tokens_.insert(tokens_.end(), part.begin(), part.end());
    part_starts_.push_back(std::ssize(tokens_));
  };
  add_part(example.prompt);
  for (const TokenSpan response : example.responses) add_part(response);
  example_starts_.push_back(std::ssize(part_starts_) - 1);
}

Example Dataset::operator[](int64_t index) const {
  KEEL_CHECK(index >= 0 && index < size());
  const auto part = [&](int64_t i) {
    return TokenSpan(tokens_).subspan(part_starts_[i], part_starts_[i + 1] - part_starts_[i]);
  };
  Example example{.prompt = part(example_starts_[index])};
  for (int64_t i = example_starts_[index] + 1; i < example_starts_[index + 1]; ++i) {
    example.responses.push_back(part(i));
  }
  return example;
}

}  // namespace keel
