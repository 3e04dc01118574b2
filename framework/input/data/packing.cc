#include "framework/input/data/packing.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <queue>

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

// Makes `count` lists, by adding each example, largest first, to the list with the smallest total.
template <typename Size>
std::vector<ExampleList> Spread(const ExampleList& examples, std::span<const Size> sizes,
                                size_t count) {
  using Load = std::pair<Size, size_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (size_t list = 0; list < count; ++list) loads.emplace(0, list);
  std::vector<ExampleList> lists(count);
  for (const int64_t example : LargestFirst(examples, sizes)) {
    const auto [load, list] = loads.top();
    loads.pop();
    loads.emplace(load + sizes[example], list);
    lists[list].push_back(example);
  }
  return lists;
}

// Best-fit decreasing: adds each example, largest first, to the fullest list that can hold it.
std::vector<ExampleList> BestFitDecreasing(const ExampleList& examples,
                                           std::span<const int64_t> tokens, int64_t budget) {
  std::vector<ExampleList> packs;
  std::multimap<int64_t, size_t> pack_by_free_tokens;
  for (const int64_t example : LargestFirst(examples, tokens)) {
    auto tightest = pack_by_free_tokens.lower_bound(tokens[example]);
    if (tightest == pack_by_free_tokens.end()) {
      tightest = pack_by_free_tokens.emplace(budget, packs.size());
      packs.emplace_back();
    }
    const auto [free_tokens, pack] = *tightest;
    pack_by_free_tokens.erase(tightest);
    pack_by_free_tokens.emplace(free_tokens - tokens[example], pack);
    packs[pack].push_back(example);
  }
  return packs;
}

}  // namespace

std::vector<ExampleList> Deal(std::span<const double> costs, int ranks) {
  ExampleList all(costs.size());
  std::iota(all.begin(), all.end(), 0);
  return EachSorted(Spread(all, costs, ranks));
}

// Balanced sizes are preferred. A small last micro-batch makes inefficient matmuls, and uneven
// micro-batches leave pipeline stages idle.
std::vector<ExampleList> Pack(const ExampleList& examples, std::span<const int64_t> tokens,
                              int64_t budget) {
  std::vector<ExampleList> tight = BestFitDecreasing(examples, tokens, budget);
  std::vector<ExampleList> even = Spread(examples, tokens, tight.size());
  const bool even_fits = std::ranges::all_of(even, [&](const ExampleList& pack) {
    int64_t total = 0;
    for (const int64_t example : pack) total += tokens[example];
    return pack.size() == 1 || total <= budget;
  });
  return EachSorted(std::move(even_fits ? even : tight));
}

}  // namespace keel
