// The names of a tokenizer's files, within its folder. It need not have them all.
#pragma once

#include <array>

namespace keel {

// Those that Keel reads, and so those that can change a row's tokens.
inline constexpr std::array kTokenizerFiles = {"tokenizer.json", "tokenizer_config.json",
                                               "special_tokens_map.json", "chat_template.jinja",
                                               "additional_chat_templates/tool_use.jinja"};

// Those that only other programs read. An export keeps them too.
inline constexpr std::array kUnreadTokenizerFiles = {"added_tokens.json", "tokenizer.model",
                                                     "vocab.json", "merges.txt"};

}  // namespace keel
