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

absl::StatusOr<Field> Find(const Row& row, const std::string& key,
                           std::string_view advice_if_missing) {
  const auto found = row.fields.find(key);
  if (found == row.fields.end()) return MissingKey(row, key, advice_if_missing);
  if (std::ranges::count(row.repeated_keys, key) > 0) {
    return InputError("the key ", Quoted(key), " appears more than once");
  }
  return Field{*found, Quoted(key)};
}

Field Item(const Field& list, size_t index) {
  return {list.value[index], absl::StrCat(list.name, "[", index, "]")};
}

bool IsNumber(const Json& value) { return value.is_number() || value.is_boolean(); }

absl::StatusOr<double> AsNumber(const Field& field, const NumberColumn& column) {
  const Json& value = field.value;
  if (!IsNumber(value))
    return InputError(field.name, " must be a number, but is ", Describe(value));
  const double number =
      value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>();
  if (number < column.lowest)
    return InputError(field.name, " is ", number, ", and must be at least ", column.lowest);
  if (number > column.highest)
    return InputError(field.name, " is ", number, ", and must be at most ", column.highest);
  return number;
}

absl::Status CheckLength(const Field& list, size_t count, std::string_view unit) {
  if (!list.value.is_array()) {
    return InputError(list.name, " must be a list, with an item for each ", unit, ", but is ",
                      Describe(list.value));
  }
  if (list.value.size() == count) return absl::OkStatus();
  return InputError(list.name, " has ", Counted(std::ssize(list.value), "item"), " for ",
                    Counted(static_cast<int64_t>(count), unit));
}

absl::StatusOr<std::vector<double>> AsNumbers(const Field& list, const NumberColumn& column,
                                              size_t count, std::string_view unit) {
  KEEL_RETURN_IF_ERROR(CheckLength(list, count, unit));
  std::vector<double> numbers(count);
  for (size_t i = 0; i < count; ++i) {
    KEEL_ASSIGN_OR_RETURN(numbers[i], AsNumber(Item(list, i), column));
  }
  return numbers;
}

}  // namespace

bool HasIds(const Row& row, const Column& column) { return row.fields.contains(column.ids_key); }

absl::StatusOr<std::vector<Field>> FieldsOf(const Row& row, const Column& column, bool ids) {
  KEEL_ASSIGN_OR_RETURN(
      const Field field,
      ids ? Find(row, column.ids_key, "a row that gives one part as ids must give all as ids")
          : Find(row, column.key, "set by " + column.option));
  if (!column.is_list) return std::vector{field};
  if (!field.value.is_array() || field.value.empty()) {
    return InputError(field.name, " must be a list of responses, but is ",
                      field.value.is_array() ? "empty" : Describe(field.value));
  }
  std::vector<Field> items;
  items.reserve(field.value.size());
  for (size_t i = 0; i < field.value.size(); ++i) items.push_back(Item(field, i));
  return items;
}

absl::StatusOr<std::string_view> AsText(const Field& field) {
  if (field.value.is_string()) return field.value.get_ref<const std::string&>();
  return InputError(field.name, " must be text, but is ", Describe(field.value));
}

absl::StatusOr<std::vector<TokenId>> AsIds(const Field& field, int64_t vocabulary_size) {
  if (!field.value.is_array()) {
    return InputError(field.name, " must be a list of token ids, but is ", Describe(field.value));
  }
  std::vector<TokenId> ids;
  ids.reserve(field.value.size());
  for (const Json& item : field.value) {
    const int64_t id = item.is_number_integer() ? item.get<int64_t>() : -1;
    if (id < 0 || id >= vocabulary_size) {
      return InputError(Item(field, ids.size()).name, " is ", Describe(item),
                        ", but the model's token ids are the integers from 0 to ",
                        vocabulary_size - 1);
    }
    ids.push_back(static_cast<TokenId>(id));
  }
  return ids;
}

absl::StatusOr<OwnedExample::Column> NumbersOf(const Row& row, const NumberColumn& column,
                                               const OwnedExample& example, bool single) {
  using Result = OwnedExample::Column;
  const auto given = row.fields.find(column.key);
  if (column.fallback && (given == row.fields.end() || given->is_null())) {
    return Result{Per::kExample, {{*column.fallback}}};
  }
  KEEL_ASSIGN_OR_RETURN(const Field field,
                        Find(row, column.key, "the loss or the trainer reads its numbers"));
  const bool may_be_one = column.coarsest == Per::kExample ||
                          (column.coarsest == Per::kSequence && example.responses.size() == 1);
  if (column.per == Per::kExample || (may_be_one && IsNumber(field.value))) {
    KEEL_ASSIGN_OR_RETURN(const double number, AsNumber(field, column));
    return Result{Per::kExample, {{number}}};
  }

  const bool nested = (!single && column.coarsest == Per::kToken) ||
                      (field.value.is_array() && !field.value.empty() && field.value[0].is_array());
  if (column.per == Per::kSequence || (!nested && !single)) {
    KEEL_ASSIGN_OR_RETURN(auto numbers,
                          AsNumbers(field, column, example.responses.size(), "response"));
    return Result{Per::kSequence, {std::move(numbers)}};
  }

  if (nested) KEEL_RETURN_IF_ERROR(CheckLength(field, example.responses.size(), "response"));
  Result result = {Per::kToken};
  for (size_t i = 0; i < example.responses.size(); ++i) {
    KEEL_ASSIGN_OR_RETURN(const auto numbers, AsNumbers(nested ? Item(field, i) : field, column,
                                                        example.responses[i].size(), "token"));
    result.lists.emplace_back(numbers.end() - example.targets(i), numbers.end());
  }
  return result;
}

}  // namespace keel
