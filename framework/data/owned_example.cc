#include "framework/data/owned_example.h"

namespace keel {
namespace {

// Keeps the first `fixed` items, and of the rest those at `places`.
template <typename Item>
void Keep(size_t fixed, const std::vector<int64_t>& places, std::vector<Item>& items) {
  std::vector<Item> kept(items.begin(), items.begin() + fixed);
  for (const int64_t place : places) kept.push_back(items[fixed + place]);
  items = std::move(kept);
}

}  // namespace

OwnedExample OwnedExample::Of(const Example& example) {
  OwnedExample owned = {.prompt = {example.prompt.begin(), example.prompt.end()}};
  for (const TokenSpan response : example.responses) {
    owned.responses.emplace_back(response.begin(), response.end());
  }
  for (const auto& [per, values] : example.numbers) {
    auto& lists = owned.numbers.emplace_back(Column{per}).lists;
    for (auto next = values.begin(); next != values.end(); next += std::ssize(lists.back())) {
      lists.emplace_back(next,
                         per == Per::kToken ? next + owned.targets(lists.size()) : values.end());
    }
  }
  return owned;
}

void OwnedExample::KeepTargets(size_t response, const std::vector<int64_t>& places) {
  Keep(prompt.empty() ? 1 : 0, places, responses[response]);
  for (Column& column : numbers) {
    if (column.per == Per::kToken) Keep(0, places, column.lists[response]);
  }
}

void OwnedExample::Visit(const std::function<void(const Example&)>& visit) const {
  Example example = {.prompt = prompt, .responses = {responses.begin(), responses.end()}};
  std::vector<std::vector<double>> joined(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    for (const auto& list : numbers[i].lists)
      joined[i].insert(joined[i].end(), list.begin(), list.end());
    example.numbers.push_back({numbers[i].per, joined[i]});
  }
  visit(example);
}

}  // namespace keel
