// An editable Example that owns its tokens and numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "framework/input/data/example.h"

namespace keel {

struct OwnedExample {
  // The owning form of Numbers. Per-token values have one list per response. Other values are in a
  // single list.
  struct Column {
    Per per = Per::kExample;
    std::vector<std::vector<double>> lists;
  };

  static OwnedExample Of(const Example& example);

  bool is_pair_of_equals() const { return is_pair && responses[0] == responses[1]; }

  // Returns the indices of the scored tokens within a response.
  std::vector<int64_t> ScoredIndices(size_t response) const;
  int64_t targets(size_t response) const { return std::ssize(ScoredIndices(response)); }

  // Reduces a response to the tokens at `indices`, along with their masks and per-token numbers. If
  // the prompt is empty, the first index must be 0, and no other index may be 0.
  void Keep(size_t response, const std::vector<int64_t>& indices);

  // This is like Keep, but `places` index the response's scored tokens rather than all of its
  // tokens. If the prompt is empty, the first token is kept as well.
  void KeepTargets(size_t response, const std::vector<int64_t>& places);

  // Calls `visit` with a view of this example, which is valid only during the call.
  void Visit(const std::function<void(const Example&)>& visit) const;

  std::vector<TokenId> prompt;
  std::vector<std::vector<TokenId>> responses;
  std::vector<Column> numbers;
  std::vector<std::vector<uint8_t>> masks;  // See Example::masks.
  // True for plain text, which has no prompt and one response, and may be split anywhere.
  bool is_document = false;
  bool is_pair = false;  // True if the two responses are a chosen one and a rejected one.
  std::string row;       // See Example::row.
};

}  // namespace keel
