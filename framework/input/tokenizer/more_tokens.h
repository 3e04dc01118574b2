// Added tokens that tokenizer.json itself does not list.
#pragma once

#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"
#include "framework/core/base/status.h"

namespace keel {

// Returns the entries to append to the "added_tokens" of `description`, which is the tokenizer.json
// of `folder`. They have no "id", and are in the order in which they get one. First come the tokens
// that only the folder's other files name, which transformers adds too, and then `new_tokens`.
absl::StatusOr<Json> TokensToAdd(const fs::path& folder, const Json& description,
                                 const std::vector<std::string>& new_tokens);

}  // namespace keel
