// The typed values of a row. Each error names the key.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/base/status.h"
#include "framework/data/format.h"
#include "framework/data/load.h"
#include "framework/data/owned_example.h"

namespace keel {

// One value of a row, and how a message names it: "prompt", or "responses"[2].
struct Field {
  const Json& value;
  std::string name;
};

bool HasIds(const Row& row, const Column& column);

// What the row has under the column's key for text, or for ids: one field, or a list's items.
absl::StatusOr<std::vector<Field>> FieldsOf(const Row& row, const Column& column, bool ids);

// A view of the row.
absl::StatusOr<std::string_view> AsText(const Field& field);

// Each id is in [0, vocabulary_size).
absl::StatusOr<std::vector<TokenId>> AsIds(const Field& field, int64_t vocabulary_size);

// The row's numbers for the responses of `example`. If `single`, rows have one response and not a
// list of them, so a list of numbers is for its tokens.
absl::StatusOr<OwnedExample::Column> NumbersOf(const Row& row, const NumberColumn& column,
                                               const OwnedExample& example, bool single);

}  // namespace keel
