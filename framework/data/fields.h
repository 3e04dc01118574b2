// The typed values of a row. Each error names the key.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "framework/base/status.h"
#include "framework/data/example.h"
#include "framework/data/format.h"
#include "framework/data/load.h"

namespace keel {

bool HasIds(const Row& row, const Column& column);

// The text under `column.key`, as a view of the row.
absl::StatusOr<std::string_view> TextField(const Row& row, const Column& column);

// The list under `column.ids_key`, each id in [0, vocabulary_size).
absl::StatusOr<std::vector<TokenId>> IdsField(const Row& row, const Column& column,
                                              int64_t vocabulary_size);

}  // namespace keel
