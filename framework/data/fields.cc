#include "framework/data/fields.h"

#include <algorithm>
#include <string>

#include <nlohmann/json.hpp>

#include "framework/base/text.h"

namespace keel {
namespace {

std::string Describe(const Json& value) {
  if (value.is_number()) return "the number " + value.dump();
  if (value.is_string()) return "the text " + Quoted(value.get_ref<const std::string&>());
  if (value.is_object()) return "an object";
  if (!value.is_array()) return value.dump();  // null, true or false
  const bool has_messages = !value.empty() && value.front().is_object();
  return has_messages ? "a list of messages" : "a list";
}

absl::Status MissingKey(const Row& row, const std::string& key, std::string_view advice) {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> keys;
  std::vector<std::string> shown;
  for (const auto& field : row.fields.items()) {
    keys.push_back(field.key());
    if (shown.size() < kMostShown) shown.push_back(Quoted(field.key()));
  }
  if (keys.size() > kMostShown) shown.push_back(absl::StrCat(keys.size() - kMostShown, " more"));
  return InputError("no key ", Quoted(key), " (", advice, "); the row has ",
                    shown.empty() ? "no keys" : ListOf(shown, "and"), DidYouMean(key, keys));
}

absl::StatusOr<const Json*> Field(const Row& row, const std::string& key,
                                  std::string_view advice_if_missing) {
  const auto found = row.fields.find(key);
  if (found == row.fields.end()) return MissingKey(row, key, advice_if_missing);
  if (std::ranges::count(row.repeated_keys, key) > 0) {
    return InputError("the key ", Quoted(key), " appears more than once");
  }
  return &*found;
}

}  // namespace

bool HasIds(const Row& row, const Column& column) { return row.fields.contains(column.ids_key); }

absl::StatusOr<std::string_view> TextField(const Row& row, const Column& column) {
  KEEL_ASSIGN_OR_RETURN(const Json* value, Field(row, column.key, "set by " + column.option));
  if (!value->is_string()) {
    return InputError(Quoted(column.key), " must be text, but is ", Describe(*value));
  }
  return value->get_ref<const std::string&>();
}

absl::StatusOr<std::vector<TokenId>> IdsField(const Row& row, const Column& column,
                                              int64_t vocabulary_size) {
  const std::string& key = column.ids_key;
  KEEL_ASSIGN_OR_RETURN(const Json* list,
                        Field(row, key, "a row that gives one part as ids must give all as ids"));
  if (!list->is_array()) {
    return InputError(Quoted(key), " must be a list of token ids, but is ", Describe(*list));
  }
  std::vector<TokenId> ids;
  ids.reserve(list->size());
  for (const Json& item : *list) {
    const int64_t id = item.is_number_integer() ? item.get<int64_t>() : -1;
    if (id < 0 || id >= vocabulary_size) {
      return InputError(Quoted(key), "[", ids.size(), "] is ", Describe(item),
                        ", but the model's token ids are the integers from 0 to ",
                        vocabulary_size - 1);
    }
    ids.push_back(static_cast<TokenId>(id));
  }
  return ids;
}

}  // namespace keel
