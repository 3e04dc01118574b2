// Reads the special tokens that start and end a text.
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

// Returns the tokens that the "post_processor" of tokenizer.json puts before a single text. As in
// transformers 5, `add_bos_token` in tokenizer_config.json is ignored.
absl::StatusOr<std::vector<TokenId>> ReadLeadingTokens(const Json& stage);

using TokenLookup = std::function<std::optional<TokenId>(std::string_view)>;

// Returns the id of the `eos_token` in `folder`'s tokenizer_config.json, or else of the one in
// special_tokens_map.json. Returns nullopt if neither file names one.
absl::StatusOr<std::optional<TokenId>> ReadEndToken(const fs::path& folder,
                                                    const TokenLookup& find);

}  // namespace keel
