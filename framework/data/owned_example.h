// An example that owns its tokens and numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "framework/data/example.h"

namespace keel {

struct OwnedExample {
  // As Numbers, but a list for each response where they are for each token; otherwise one list.
  struct Column {
    Per per = Per::kExample;
    std::vector<std::vector<double>> lists;
  };

  static OwnedExample Of(const Example& example);

  // Gives a response as many scored tokens as `places` has: those at these places among its
  // present ones, with their numbers.
  void KeepTargets(size_t response, const std::vector<int64_t>& places);

  int64_t targets(size_t response) const {
    return std::ssize(responses[response]) - (prompt.empty() ? 1 : 0);
  }

  // The view lasts for the call.
  void Visit(const std::function<void(const Example&)>& visit) const;

  std::vector<TokenId> prompt;
  std::vector<std::vector<TokenId>> responses;
  std::vector<Column> numbers;
};

}  // namespace keel
