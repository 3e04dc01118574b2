#include "framework/input/data/owned_example.h"

#include <algorithm>

namespace keel {
namespace {

template <typename Item>
void Pick(const std::vector<int64_t>& indices, std::vector<Item>& items) {
  std::vector<Item> kept(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) kept[i] = items[indices[i]];
  items = std::move(kept);
}

}  // namespace

OwnedExample OwnedExample::Of(const Example& example) {
  OwnedExample owned = {.prompt = {example.prompt.begin(), example.prompt.end()},
                        .row = std::string(example.row)};
  for (const TokenSpan response : example.responses) {
    owned.responses.emplace_back(response.begin(), response.end());
  }
  for (const Mask mask : example.masks) owned.masks.emplace_back(mask.begin(), mask.end());
  for (const auto& [per, values] : example.numbers) {
    auto& lists = owned.numbers.emplace_back(Column{per}).lists;
    for (auto next = values.begin(); next != values.end(); next += std::ssize(lists.back())) {
      lists.emplace_back(next,
                         per == Per::kToken ? next + owned.targets(lists.size()) : values.end());
    }
  }
  return owned;
}

std::vector<int64_t> OwnedExample::ScoredIndices(size_t response) const {
  std::vector<int64_t> indices;
  for (int64_t i = prompt.empty() ? 1 : 0; i < std::ssize(responses[response]); ++i) {
    if (masks.empty() || masks[response][i] != 0) indices.push_back(i);
  }
  return indices;
}

void OwnedExample::Keep(size_t response, const std::vector<int64_t>& indices) {
  const std::vector<int64_t> scored = ScoredIndices(response);
  std::vector<int64_t> places;
  for (const int64_t index : indices) {
    const auto found = std::ranges::lower_bound(scored, index);
    if (found != scored.end() && *found == index) places.push_back(found - scored.begin());
  }
  Pick(indices, responses[response]);
  if (!masks.empty()) Pick(indices, masks[response]);
  for (Column& column : numbers) {
    if (column.per == Per::kToken) Pick(places, column.lists[response]);
  }
}

void OwnedExample::KeepTargets(size_t response, const std::vector<int64_t>& places) {
  std::vector<int64_t> indices = ScoredIndices(response);
  Pick(places, indices);
  if (prompt.empty()) indices.insert(indices.begin(), 0);
  Keep(response, indices);
}

void OwnedExample::Visit(const std::function<void(const Example&)>& visit) const {
  Example example = {.prompt = prompt,
                     .responses = {responses.begin(), responses.end()},
                     .masks = {masks.begin(), masks.end()},
                     .row = row};
  std::vector<std::vector<double>> joined(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    for (const auto& list : numbers[i].lists)
      joined[i].insert(joined[i].end(), list.begin(), list.end());
    example.numbers.push_back({numbers[i].per, joined[i]});
  }
  visit(example);
}

}  // namespace keel
