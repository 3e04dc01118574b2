#include "framework/data/packing.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace keel {
namespace {

template <typename Size>
ExampleList LargestFirst(ExampleList examples, std::span<const Size> sizes) {
  std::ranges::stable_sort(examples, std::greater(), [&](int64_t index) { return sizes[index]; });
  return examples;
}

std::vector<ExampleList> EachSorted(std::vector<ExampleList> lists) {
  for (ExampleList& list : lists) std::ranges::sort(list);
  return lists;
}

}  // namespace

std::vector<ExampleList> Deal(std::span<const double> costs, int ranks) {
  ExampleList all(costs.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<ExampleList> hands(ranks);
  std::vector<double> loads(ranks);
  for (const int64_t example : LargestFirst(std::move(all), costs)) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += costs[example];
    hands[lightest - loads.begin()].push_back(example);
  }
  return EachSorted(std::move(hands));
}

std::vector<ExampleList> Pack(const ExampleList& examples, std::span<const int64_t> tokens,
                              int64_t budget) {
  std::vector<ExampleList> packs;
  std::multimap<int64_t, size_t> pack_by_room;
  for (const int64_t example : LargestFirst(examples, tokens)) {
    auto tightest = pack_by_room.lower_bound(tokens[example]);
    if (tightest == pack_by_room.end()) {
      tightest = pack_by_room.emplace(budget, packs.size());
      packs.emplace_back();
    }
    const auto [room, pack] = *tightest;
    pack_by_room.erase(tightest);
    pack_by_room.emplace(room - tokens[example], pack);
    packs[pack].push_back(example);
  }
  return EachSorted(std::move(packs));
}

}  // namespace keel
