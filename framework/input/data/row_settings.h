// Settings that say which keys of a row hold which parts of an example.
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

// A row holds each part of an example either as text under `key` or as token ids under `ids_key`.
struct Column {
  bool is_renamed() const { return key != default_key; }

  std::string key;
  std::string ids_key;
  std::string option;    // The option that renames `key`, for messages: "data.prompt_key".
  bool is_list = false;  // Whether the key holds a list of responses.
  std::string default_key;
};

// The options of [data] that say how to interpret a row.
struct RowSettings {
  static RowSettings Read(Options options);

  std::vector<Column> ResponseColumns(Responses shape) const;

  Column prompt;
  Column response;
  Column chosen;
  Column rejected;
  Column responses;
  Column messages;  // A whole conversation. It cannot be given as token ids.
  Column text;      // A document.
  // Whether to treat a plain prompt as a user turn, and a plain response as an assistant turn.
  bool as_chat = false;
};

// What the model, the loss and the trainer require of the rows.
struct RowRules {
  std::vector<Column> responses;  // If there are none, each row is read as a prompt to sample from.
  std::vector<NumberColumn> numbers;
  int64_t vocabulary_size = 0;
  // Returns the tokenizer, which must stay alive until loading ends. It is called at most once, on
  // any thread, and only if some row needs tokenising.
  std::function<absl::StatusOr<const Tokenizer*>()> tokenizer;
  // The folder with that tokenizer and its chat template, or empty if there is none.
  fs::path tokenizer_folder;
  // The eos_token_id of config.json. It ends each response if the tokenizer names no end token.
  std::optional<TokenId> fallback_end_token;
  // A file or folder whose chat template replaces the tokenizer's own, or empty.
  fs::path chat_template;
};

}  // namespace keel
