// The type of a token, which the tokenizer and the data share.
#pragma once

#include <cstdint>
#include <span>

namespace keel {

using TokenId = int32_t;
using TokenSpan = std::span<const TokenId>;

}  // namespace keel
