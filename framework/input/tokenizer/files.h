// The names of the files in a tokenizer's folder. A tokenizer need not have them all.
#pragma once

#include <array>

namespace keel {

// The files that Keel reads, which are therefore the ones that can change a row's tokens.
inline constexpr std::array kTokenizerFiles = {"tokenizer.json",
                                               "tokenizer_config.json",
                                               "special_tokens_map.json",
                                               "chat_template.jinja",
                                               "additional_chat_templates/tool_use.jinja",
                                               "added_tokens.json"};

// The files that only other programs read. An exported model includes them too.
inline constexpr std::array kUnreadTokenizerFiles = {"tokenizer.model", "vocab.json", "merges.txt"};

}  // namespace keel
