#include "framework/input/data/fields.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

// Returns `key` if `object` has it, or else every key of `object` that differs from it only in
// case.
std::vector<std::string> SpellingsOf(std::string_view key, const Json& object) {
  if (const auto exact = object.find(key); exact != object.end() && !exact->is_null()) {
    return {exact.key()};
  }
  std::vector<std::string> spellings;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (absl::EqualsIgnoreCase(member.key(), key) && !member->is_null()) {
      spellings.push_back(member.key());
    }
  }
  return spellings;
}

// Appends the keys of `object`. Nested keys are listed as paths, such as "extra_info.question".
void ListKeys(const Json& object, const std::string& prefix, std::vector<std::string>& keys) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member->is_object() && !member->empty()) {
      ListKeys(*member, absl::StrCat(prefix, member.key(), "."), keys);
    } else if (!member->is_null()) {
      keys.push_back(prefix + member.key());
    }
  }
}

// Parses JSON, and also accepts what spreadsheets write but JSON forbids, such as TRUE, .5 and +1.
absl::StatusOr<Json> ParseCell(const Field& cell) {
  const auto& text = cell.value.get_ref<const std::string&>();
  if (absl::EqualsIgnoreCase(text, "true")) return Json(true);
  if (absl::EqualsIgnoreCase(text, "false")) return Json(false);
  if (double number = 0; absl::SimpleAtod(text, &number)) return Json(number);
  return ParseText(cell);
}

}  // namespace

bool Fields::Has(std::string_view key) const {
  const absl::StatusOr<const Json*> value = Find(row_.fields, key);
  return !value.ok() || *value != nullptr;
}

bool Fields::HasData(std::string_view key) const {
  const absl::StatusOr<const Json*> value = Find(row_.fields, key);
  if (!value.ok()) return true;
  if (*value == nullptr) return false;
  return !row_.all_text || !(*value)->is_string() ||
         !absl::StripAsciiWhitespace((*value)->get_ref<const std::string&>()).empty();
}

absl::StatusOr<Field> Fields::Get(std::string_view key, std::string_view advice) const {
  KEEL_ASSIGN_OR_RETURN(const Json* value, Find(row_.fields, key));
  if (value == nullptr) return Missing(key, advice);
  for (const std::string& path : row_.repeated_keys) {
    if (path.find('.') != std::string::npos &&
        absl::StartsWithIgnoreCase(path + ".", absl::StrCat(key, "."))) {
      return InputError("the key ", Quoted(path), " appears more than once");
    }
  }
  return Field{*value, Quoted(key)};
}

absl::StatusOr<Field> Fields::Data(std::string_view key, std::string_view advice) const {
  KEEL_ASSIGN_OR_RETURN(Field field, Get(key, advice));
  if (!row_.all_text || !field.value.is_string()) return field;
  KEEL_ASSIGN_OR_RETURN(Json value, ParseCell(field));
  return Keep(std::move(value), field.name);
}

Field Fields::Keep(Json value, std::string name) const {
  return {kept_.emplace_front(std::move(value)), std::move(name)};
}

absl::Status Fields::Missing(std::string_view key, std::string_view advice) const {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> keys;
  ListKeys(row_.fields, "", keys);
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(keys.size(), kMostShown); ++i) shown.push_back(Quoted(keys[i]));
  if (keys.size() > kMostShown) shown.push_back(absl::StrCat(keys.size() - kMostShown, " more"));
  const std::string listed = absl::StrCat(" (", advice, "); the ", noun_, " has ",
                                          shown.empty() ? "no keys" : ListOf(shown, "and"));
  const auto exact = row_.fields.find(key);
  if (exact != row_.fields.end() && exact->is_null()) {
    return InputError(Quoted(key), " is null", listed);
  }
  return InputError("no key ", Quoted(key), listed, DidYouMean(key, keys));
}

absl::StatusOr<const Json*> Fields::Find(const Json& object, std::string_view key) const {
  KEEL_ASSIGN_OR_RETURN(const Json* found, Member(object, key));
  for (size_t dot = key.find('.'); found == nullptr && dot != std::string_view::npos;
       dot = key.find('.', dot + 1)) {
    KEEL_ASSIGN_OR_RETURN(const Json* outer, Member(object, key.substr(0, dot)));
    if (outer != nullptr && row_.all_text && outer->is_string()) {
      absl::StatusOr<Json> parsed = ParseJsonObject(outer->get_ref<const std::string&>());
      if (parsed.ok()) outer = &kept_.emplace_front(*std::move(parsed));
    }
    if (outer == nullptr || !outer->is_object()) continue;
    KEEL_ASSIGN_OR_RETURN(found, Find(*outer, key.substr(dot + 1)));
  }
  return found;
}

absl::StatusOr<const Json*> Fields::Member(const Json& object, std::string_view key) const {
  const std::vector<std::string> spellings = SpellingsOf(key, object);
  if (spellings.size() > 1) {
    return InputError("the key ", Quoted(key), " could be ", Quoted(spellings[0]), " or ",
                      Quoted(spellings[1]));
  }
  const std::string_view spelling = spellings.empty() ? key : spellings[0];
  if (&object == &row_.fields && std::ranges::count(row_.repeated_keys, spelling) > 0) {
    return InputError("the key ", Quoted(spelling), " appears more than once");
  }
  return spellings.empty() ? nullptr : &object.at(spelling);
}

std::string Describe(const Json& value) {
  if (value.is_number()) return "the number " + value.dump();
  if (value.is_string()) return "the text " + Quoted(value.get_ref<const std::string&>());
  if (value.is_binary()) return "binary, or of another type that is not read";
  if (value.is_object()) return "an object";
  if (!value.is_array()) return value.dump();  // null, true or false
  const bool has_messages = !value.empty() && value.front().is_object();
  return has_messages ? "a list of messages" : "a list";
}

Field Item(const Field& list, size_t index) {
  return {list.value[index], absl::StrCat(list.name, "[", index, "]")};
}

absl::StatusOr<Json> ParseText(const Field& field) {
  KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
  if (!Json::accept(text)) {
    return InputError(field.name, " must be written as JSON, but is ", Describe(field.value));
  }
  // Wrap the text in an object, so that ParseJsonObject applies its usual limits.
  absl::StatusOr<Json> holder = ParseJsonObject(absl::StrCat(R"({"value":)", text, "}"));
  if (!holder.ok()) return WithContext(holder.status(), field.name);
  return std::move(holder->front());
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

}  // namespace keel
