// The tokens of a row of plain text.
#pragma once

#include <optional>

#include "framework/core/base/status.h"
#include "framework/input/data/owned_example.h"
#include "framework/input/data/rows/shape.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// Each sequence starts with the tokenizer's leading tokens and ends in `end_token`, once. The
// prompt of a pair that has none is the tokens that its sides share.
absl::StatusOr<OwnedExample> EncodePlainText(const RowParts& parts, const Tokenizer& tokenizer,
                                             TokenId end_token);

}  // namespace keel
