// The tokens of a row of plain text.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/core/base/status.h"
#include "framework/input/data/owned_example.h"
#include "framework/input/data/rows/shape.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// Each sequence starts with the tokenizer's leading tokens and then `context`, and ends in
// `end_token`, once. The prompt of a pair that has none is the tokens that its sides share. A part
// that has more than `wanted` tokens may be cut anywhere after that many.
absl::StatusOr<OwnedExample> EncodePlainText(const RowParts& parts, std::string_view context,
                                             const Tokenizer& tokenizer, TokenId end_token,
                                             int64_t wanted);

}  // namespace keel
