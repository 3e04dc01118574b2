// Looks up the values of a row by key. Every error names the key.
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

// One value of a row, with its name for error messages, such as "prompt" or "responses"[2].
struct Field {
  const Json& value;
  std::string name;
};

// A key is first matched exactly, then ignoring case, and then as a dotted path such as
// "extra_info.id". A null value counts as missing. A returned Field is valid while both this object
// and the row live.
class Fields {
 public:
  // `noun` is the word by which error messages refer to `row`.
  explicit Fields(const Row& row, std::string_view noun = "row") : row_(row), noun_(noun) {}

  bool all_text() const { return row_.all_text; }

  // Returns whether the row has `key`. This is also true of a duplicated or ambiguous key, for
  // which Get returns an error.
  bool Has(std::string_view key) const;
  // Returns the value at `key`. If it is missing, the error includes `advice`, which should say why
  // the key is expected.
  absl::StatusOr<Field> Get(std::string_view key, std::string_view advice) const;

  // These are Has and Get for a number or a list. In a row that is all text, such as a CSV row,
  // Data parses the string, and HasData treats a blank string as missing.
  bool HasData(std::string_view key) const;
  absl::StatusOr<Field> Data(std::string_view key, std::string_view advice) const;

  // Stores `value`, which the caller derived from the row, and returns a Field that refers to it.
  Field Keep(Json value, std::string name) const;

  // Returns the error for a missing key. The message lists the keys that the row does have.
  absl::Status Missing(std::string_view key, std::string_view advice) const;

 private:
  // These return null if there is no such key.
  absl::StatusOr<const Json*> Find(const Json& object, std::string_view key) const;
  absl::StatusOr<const Json*> Member(const Json& object, std::string_view key) const;

  const Row& row_;
  std::string_view noun_;
  mutable std::forward_list<Json> kept_;
};

// Describes a value for an error message, such as "the number 4" or "a list".
std::string Describe(const Json& value);

Field Item(const Field& list, size_t index);

// Parses a string field as JSON.
absl::StatusOr<Json> ParseText(const Field& field);

// Returns a view of a string field, or an error if the field has another type.
absl::StatusOr<std::string_view> AsText(const Field& field);

// Reads a list of token ids, and checks that each is in [0, vocabulary_size).
absl::StatusOr<std::vector<TokenId>> AsIds(const Field& field, int64_t vocabulary_size);

}  // namespace keel
