// Looks up the values of a row by key. Every error names the key.
#pragma once

#include <cstdint>
#include <forward_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/status.h"
#include "framework/input/data/example.h"
#include "framework/input/data/format.h"
#include "framework/input/data/key_order.h"

namespace keel {

// One value of a row, with its name for error messages, such as "prompt" or "responses"[2].
struct Field {
  const Json& value;
  std::string name;
};

// A key is first matched exactly, then ignoring case, and then as a dotted path such as
// "extra_info.id". A null value counts as missing. A returned Field is valid while both this object
// and the row live. Fields remembers which values were returned, so that the rest can be reported.
class Fields {
 public:
  explicit Fields(const Row& row);

  // Returns the fields of `object`, which is a part of this row, such as a message. `noun` is the
  // word by which error messages refer to it.
  Fields Inside(const Json& object, std::string_view noun) const;

  bool all_text() const { return is_row() && shared_->row.all_text; }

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

  // This is like Data, but it parses a string in a row of any format.
  absl::StatusOr<Field> Structured(std::string_view key) const;
  // Parses a string field as JSON.
  absl::StatusOr<Field> Parse(const Field& field) const;
  // Returns a field's value with its keys in the order in which they were written.
  absl::StatusOr<OrderedJson> InOrder(const Field& field) const;

  // These return the value at `key` without counting it as read, or null if there is no one such
  // value. PeekObject returns only an object, which in a row that is all text it parses.
  const Json* Peek(std::string_view key) const;
  const Json* PeekObject(std::string_view key) const;
  // Takes back that `key` was read, for a value that turned out to be of no use.
  void MarkUnread(std::string_view key) const;
  // Returns the values that hold something and were not read, each named by its bare key. Where a
  // nested object was read in part, its other values are named by their dotted paths.
  std::vector<Field> Unread() const;

  // Stores `value`, which the caller derived from the row, and returns a Field that refers to it.
  Field Keep(Json value, std::string name) const;

  // Returns the error for a missing key. The message lists the keys that the row does have.
  absl::Status Missing(std::string_view key, std::string_view advice) const;

 private:
  // What the Fields of a row and those of its parts have in common.
  struct Shared {
    const Row& row;
    std::forward_list<Json> kept;
    absl::flat_hash_set<const Json*> read;
    absl::flat_hash_map<const Json*, const Json*> parsed_cells;  // The object that a cell spells.
    KeyOrder order;
  };

  Fields(std::shared_ptr<Shared> shared, const Json& object, std::string_view noun)
      : shared_(std::move(shared)), object_(object), noun_(noun) {}

  bool is_row() const { return &object_ == &shared_->row.fields; }
  // These return null if there is no such key.
  absl::StatusOr<const Json*> Find(const Json& object, std::string_view key) const;
  absl::StatusOr<const Json*> Member(const Json& object, std::string_view key) const;
  const Json* AsObject(const Json* value) const;
  // Appends the unread values of `object`, and returns whether any part of it was read.
  bool ListUnread(const Json& object, const std::string& prefix, std::vector<Field>& unread) const;

  std::shared_ptr<Shared> shared_;
  const Json& object_;
  std::string_view noun_;
};

// Whether a value is null, or an empty text, list or object, also when written as JSON in a string.
bool HoldsNothing(const Json& value);

// Describes a value for an error message, such as "the number 4" or "a list".
std::string Describe(const Json& value);

Field Item(const Field& list, size_t index);

// Returns a view of a string field, or an error if the field has another type.
absl::StatusOr<std::string_view> AsText(const Field& field);

// Reads a list of token ids, and checks that each is in [0, vocabulary_size).
absl::StatusOr<std::vector<TokenId>> AsIds(const Field& field, int64_t vocabulary_size);

}  // namespace keel
