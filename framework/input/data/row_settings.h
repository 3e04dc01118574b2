// What the keys of a row mean.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/config/options.h"
#include "framework/input/data/example.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// Where a row keeps one part of an example: as text under `key`, or as token ids under `ids_key`.
struct Column {
  bool is_renamed() const { return key != default_key; }

  std::string key;
  std::string ids_key;
  std::string option;    // The option that renames `key`, for messages: "data.prompt_key".
  bool is_list = false;  // Of responses.
  std::string default_key;
};

// Part of [data].
struct RowSettings {
  static RowSettings Read(Options options);

  std::vector<Column> ResponseColumns(Responses shape) const;

  Column prompt;
  Column response;
  Column chosen;
  Column rejected;
  Column responses;
  Column messages;       // A whole conversation, which has no form as ids.
  Column text;           // A document.
  bool as_chat = false;  // A plain prompt and response are a user's turn and the assistant's.
};

// What the model, the loss and the trainer ask of the rows.
struct RowRules {
  std::vector<Column> responses;
  std::vector<NumberColumn> numbers;
  int64_t vocabulary_size = 0;
  // Called once, on any thread, if there is a row of text. The tokenizer outlives the loading.
  std::function<absl::StatusOr<const Tokenizer*>()> tokenizer;
  // Where that tokenizer and its chat template are. Empty if there is none.
  fs::path tokenizer_folder;
  // Ends each response where the tokenizer names no end token: config.json's eos_token_id.
  std::optional<TokenId> fallback_end_token;
};

}  // namespace keel
