// The type of a token id, which the tokenizer and the data pipeline share.
#pragma once

#include <cstdint>
#include <span>

namespace keel {

using TokenId = int32_t;
using TokenSpan = std::span<const TokenId>;

}  // namespace keel
