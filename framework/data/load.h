// From the [data] section to a Dataset.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/base/status.h"
#include "framework/config/options.h"
#include "framework/data/dataset.h"
#include "framework/tokenizer/tokenizer.h"

namespace keel {

class DataFormat;

// Where a row keeps one part of an example: as text under `key`, or as token ids under `ids_key`.
struct Column {
  std::string key;
  std::string ids_key;
  std::string option;    // The option that renames `key`, for messages: "data.prompt_key".
  bool is_list = false;  // Of responses.
};

struct DataSettings {
  static absl::StatusOr<DataSettings> Read(Options options);

  std::vector<Column> ResponseColumns(Responses shape) const;

  std::vector<std::string> train;  // Files and globs.
  std::vector<std::string> eval;
  std::shared_ptr<const DataFormat> format;
  std::string tokenizer;  // A folder or a hub id; empty for the model's.
  Column prompt;
  Column response;
  Column chosen;
  Column rejected;
  Column responses;
  int64_t max_length = 0;
  bool shuffle = true;
};

// What the model, the loss and the trainer ask of the rows.
struct RowRules {
  std::vector<Column> responses;
  std::vector<NumberColumn> numbers;
  int64_t vocabulary_size = 0;
  // Called once, on any thread, if there is a row of text. The tokenizer outlives the loading.
  std::function<absl::StatusOr<const Tokenizer*>()> tokenizer;
  // Ends each response where the tokenizer names no end token: config.json's eos_token_id.
  std::optional<TokenId> fallback_end_token;
};

struct LoadedData {
  Dataset examples;
  int64_t truncated_rows = 0;  // Kept, with a response cut to data.max_length.
  int64_t dropped_rows = 0;    // The prompt alone fills data.max_length.
};

// Reads and tokenises `sources` on all cores. A bad row is an error that names its file, line and
// key, and so is a source with no usable row.
absl::StatusOr<LoadedData> LoadData(const std::vector<std::string>& sources,
                                    const DataSettings& settings, const RowRules& rules);

}  // namespace keel
