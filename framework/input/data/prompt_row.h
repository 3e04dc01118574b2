// What a prompt to sample from keeps of its row, so that rewards can read it.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/status.h"

namespace keel {

struct PromptRow {
  // Reads Example::row, which Serialize wrote. An empty text gives a row without columns.
  static PromptRow Parse(std::string_view text);
  std::string Serialize() const;

  // Returns the column `key`, which may be a dotted path such as "extra_info.answer". If the row
  // lacks it, the error lists the row's keys and includes `advice`, which should say why the key is
  // expected.
  absl::StatusOr<Json> Get(std::string_view key, std::string_view advice) const;

  // The prompt as the row gives it: a text or a list of messages. It is null if the row gives only
  // token ids.
  Json prompt;
  // The whole row. A value that JSON has no type for, such as a timestamp, is null.
  Json columns = Json::object();
  bool all_text = false;  // Whether the file's format has no types, as CSV has none.

  // What was tokenised, with the row's system text and history: a text, or the messages for the
  // chat template. It is null if the row's token ids were used.
  Json tokenized;
  std::string template_variables = "{}";  // As JSON text, which keeps the order of its keys.
};

}  // namespace keel
