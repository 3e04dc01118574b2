// An example that owns its tokens and numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "framework/input/data/example.h"

namespace keel {

struct OwnedExample {
  // As Numbers, but a list for each response where they are for each token; otherwise one list.
  struct Column {
    Per per = Per::kExample;
    std::vector<std::vector<double>> lists;
  };

  static OwnedExample Of(const Example& example);

  // Where a response's scored tokens are in it.
  std::vector<int64_t> ScoredIndices(size_t response) const;
  int64_t targets(size_t response) const { return std::ssize(ScoredIndices(response)); }

  // Makes a response of the tokens at `indices`, with their masks and numbers. Without a prompt,
  // the first index must be 0, and no other may be.
  void Keep(size_t response, const std::vector<int64_t>& indices);

  // Makes it of the scored tokens at these places among its scored ones.
  void KeepTargets(size_t response, const std::vector<int64_t>& places);

  // The view lasts for the call.
  void Visit(const std::function<void(const Example&)>& visit) const;

  std::vector<TokenId> prompt;
  std::vector<std::vector<TokenId>> responses;
  std::vector<Column> numbers;
  std::vector<std::vector<uint8_t>> masks;  // As Example's.
  bool is_document = false;  // Plain text: no prompt and one response, which may be cut anywhere.
};

}  // namespace keel
