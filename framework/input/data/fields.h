// The values of a row, by key. Each error names the key.
#pragma once

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/status.h"
#include "framework/input/data/example.h"
#include "framework/input/data/format.h"

namespace keel {

// One value of a row, and how a message names it: "prompt", or "responses"[2].
struct Field {
  const Json& value;
  std::string name;
};

// A key matches as it is spelt, or else in any letter case, or else as a path: "extra_info.id".
// A null value is no value. Each Field lasts as long as this object and the row do.
class Fields {
 public:
  // `noun` is what errors call the object.
  explicit Fields(const Row& row, std::string_view noun = "row") : row_(row), noun_(noun) {}

  bool all_text() const { return row_.all_text; }

  // True also of a key whose value is in doubt, which Get refuses.
  bool Has(std::string_view key) const;
  // `advice` says where the key comes from, in case it is missing.
  absl::StatusOr<Field> Get(std::string_view key, std::string_view advice) const;

  // The same for a number or a list. In a row that is all text, it is parsed, and blank is missing.
  bool HasData(std::string_view key) const;
  absl::StatusOr<Field> Data(std::string_view key, std::string_view advice) const;

  // Makes a field of a value that is derived from the row.
  Field Keep(Json value, std::string name) const;

  // The error for a key that the row lacks, which lists those that it has.
  absl::Status Missing(std::string_view key, std::string_view advice) const;

 private:
  // These give null where there is no such key.
  absl::StatusOr<const Json*> Find(const Json& object, std::string_view key) const;
  absl::StatusOr<const Json*> Member(const Json& object, std::string_view key) const;

  const Row& row_;
  std::string_view noun_;
  mutable std::forward_list<Json> kept_;
};

// For a message: "the number 4", "a list".
std::string Describe(const Json& value);

Field Item(const Field& list, size_t index);

// The JSON value that a text spells.
absl::StatusOr<Json> ParseText(const Field& field);

// A view of the row.
absl::StatusOr<std::string_view> AsText(const Field& field);

// Each id is in [0, vocabulary_size).
absl::StatusOr<std::vector<TokenId>> AsIds(const Field& field, int64_t vocabulary_size);

}  // namespace keel
