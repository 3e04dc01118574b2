// What tokenising one row found that its user should be told, or that the export needs.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "framework/core/base/token_id.h"

namespace keel {

struct RowFindings {
  // The keys whose values did not reach the tokens, such as "id" or "messages[].name".
  std::set<std::string> unused_keys;
  // Each remark is a constant that completes the sentence "In 12 rows of data.train, ...".
  std::set<std::string_view> remarks;
  // The scored tokens that end a response or a turn. The trained model must stop at each.
  std::set<TokenId> end_tokens;
  bool used_tokenizer = false;  // False for a row of ids.
};

// The name under which the key of a message is reported, whichever column holds the messages.
inline std::string MessageKey(std::string_view key) { return "messages[]." + std::string(key); }

}  // namespace keel
