#include "framework/input/data/cache/record.h"

#include <algorithm>
#include <utility>

#include "framework/core/base/status.h"

namespace keel {
namespace {

size_t Aligned(size_t offset) {
  return (offset + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

template <typename Item>
void Put(std::span<const Item> items, std::vector<char>& bytes) {
  const auto* start = reinterpret_cast<const char*>(items.data());
  bytes.insert(bytes.end(), start, start + items.size_bytes());
}

void PutCount(size_t count, std::vector<char>& bytes) {
  KEEL_CHECK(std::in_range<uint32_t>(count));
  const auto narrow = static_cast<uint32_t>(count);
  Put(std::span(&narrow, 1), bytes);
}

class Cursor {
 public:
  explicit Cursor(std::span<const char> bytes) : bytes_(bytes) {}

  template <typename Item>
  std::span<const Item> Take(size_t count) {
    const size_t start = std::exchange(offset_, offset_ + count * sizeof(Item));
    KEEL_CHECK(offset_ <= bytes_.size());
    return {reinterpret_cast<const Item*>(bytes_.data() + start), count};
  }
  size_t TakeCount() { return Take<uint32_t>(1).front(); }
  void Align() { offset_ = Aligned(offset_); }

 private:
  std::span<const char> bytes_;
  size_t offset_ = 0;
};

}  // namespace

void AppendRecord(const Example& example, std::vector<char>& bytes) {
  PutCount(example.responses.size(), bytes);
  PutCount(example.masks.size(), bytes);
  PutCount(example.numbers.size(), bytes);
  PutCount(example.prompt.size(), bytes);
  PutCount(example.row.size(), bytes);
  for (const TokenSpan response : example.responses) PutCount(response.size(), bytes);
  for (const auto& [per, values] : example.numbers) {
    PutCount(static_cast<size_t>(per), bytes);
    PutCount(values.size(), bytes);
  }

  Put(example.prompt, bytes);
  for (const TokenSpan response : example.responses) Put(response, bytes);
  for (size_t i = 0; i < example.masks.size(); ++i) {
    KEEL_CHECK(example.masks[i].size() == example.responses.at(i).size());
    Put(example.masks[i], bytes);
  }
  Put(std::span(example.row), bytes);
  bytes.resize(Aligned(bytes.size()));
  for (const Numbers& numbers : example.numbers) Put(numbers.values, bytes);
}

Example ReadRecord(std::span<const char> bytes) {
  Cursor cursor(bytes);
  const size_t responses = cursor.TakeCount();
  const size_t masks = cursor.TakeCount();
  const size_t columns = cursor.TakeCount();
  const size_t prompt_size = cursor.TakeCount();
  const size_t row_size = cursor.TakeCount();
  KEEL_CHECK(masks <= responses);
  const auto response_sizes = cursor.Take<uint32_t>(responses);
  const auto column_shapes = cursor.Take<uint32_t>(2 * columns);

  Example example = {.prompt = cursor.Take<TokenId>(prompt_size)};
  for (const size_t size : response_sizes) example.responses.push_back(cursor.Take<TokenId>(size));
  for (const size_t size : response_sizes.first(masks)) {
    example.masks.push_back(cursor.Take<uint8_t>(size));
  }
  example.row = {cursor.Take<char>(row_size).data(), row_size};
  cursor.Align();
  for (size_t i = 0; i < columns; ++i) {
    example.numbers.push_back({.per = static_cast<Per>(column_shapes[2 * i]),
                               .values = cursor.Take<double>(column_shapes[2 * i + 1])});
  }
  return example;
}

int64_t CountTokens(const Example& example) {
  int64_t tokens = example.responses.empty() ? std::ssize(example.prompt) : 0;
  for (const TokenSpan response : example.responses) {
    tokens += std::ssize(example.prompt) + std::ssize(response);
  }
  return tokens;
}

int64_t LongestSequence(const Example& example) {
  int64_t longest = std::ssize(example.prompt);
  for (const TokenSpan response : example.responses) {
    longest = std::max(longest, std::ssize(example.prompt) + std::ssize(response));
  }
  return longest;
}

}  // namespace keel
