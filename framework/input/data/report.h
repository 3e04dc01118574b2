// What tokenising a data set found, summed over its rows.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/core/base/token_id.h"
#include "framework/input/chat/findings.h"

namespace keel {

struct DataReport {
  // The number of different unused keys that are counted by name. All others count as one key.
  static constexpr size_t kMostKeys = 100;

  // Reads what Serialize wrote.
  static absl::StatusOr<DataReport> Parse(std::string_view text);
  std::string Serialize() const;

  void Add(const RowFindings& row);
  DataReport& operator+=(const DataReport& other);

  // Returns lines for the user. `data` names the data set, such as "data.train".
  std::vector<std::string> Notes(std::string_view data) const;

  // These hold the number of rows for each item of RowFindings.
  std::map<std::string, int64_t> unused_keys;
  std::map<std::string, int64_t> remarks;
  std::set<TokenId> end_tokens;
  bool used_tokenizer = false;
};

}  // namespace keel
