// Which tokens start and end a text.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"
#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"

namespace keel {

// The tokens that the "post_processor" of tokenizer.json puts before a single text. As in
// transformers 5, `add_bos_token` in tokenizer_config.json has no say.
absl::StatusOr<std::vector<TokenId>> ReadLeadingTokens(const Json& stage);

using TokenLookup = std::function<std::optional<TokenId>(std::string_view)>;

// The `eos_token` of tokenizer_config.json in `folder`, or else of special_tokens_map.json.
absl::StatusOr<std::optional<TokenId>> ReadEndToken(const fs::path& folder,
                                                    const TokenLookup& find);

}  // namespace keel
