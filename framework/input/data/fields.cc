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

}  // namespace

Fields::Fields(const Row& row) : Fields(std::make_shared<Shared>(Shared{row}), row.fields, "row") {
  if (row.in_order) shared_->order.Add(row.fields, [&row] { return row.in_order(); });
}

Fields Fields::Inside(const Json& object, std::string_view noun) const {
  return {shared_, object, noun};
}

bool Fields::Has(std::string_view key) const {
  const absl::StatusOr<const Json*> value = Find(object_, key);
  return !value.ok() || *value != nullptr;
}

bool Fields::HasData(std::string_view key) const {
  const absl::StatusOr<const Json*> value = Find(object_, key);
  if (!value.ok()) return true;
  if (*value == nullptr) return false;
  return !all_text() || !(*value)->is_string() ||
         !absl::StripAsciiWhitespace((*value)->get_ref<const std::string&>()).empty();
}

absl::StatusOr<Field> Fields::Get(std::string_view key, std::string_view advice) const {
  KEEL_ASSIGN_OR_RETURN(const Json* value, Find(object_, key));
  if (value == nullptr) return Missing(key, advice);
  for (const std::string& path : shared_->row.repeated_keys) {
    if (is_row() && path.find('.') != std::string::npos &&
        absl::StartsWithIgnoreCase(path + ".", absl::StrCat(key, "."))) {
      return InputError("the key ", Quoted(path), " appears more than once");
    }
  }
  shared_->read.insert(value);
  return Field{*value, Quoted(key)};
}

absl::StatusOr<Field> Fields::Data(std::string_view key, std::string_view advice) const {
  KEEL_ASSIGN_OR_RETURN(Field field, Get(key, advice));
  if (!all_text() || !field.value.is_string()) return field;
  // Spreadsheets write values that JSON forbids, such as TRUE, .5 and +1.
  const auto& text = field.value.get_ref<const std::string&>();
  if (absl::EqualsIgnoreCase(text, "true")) return Keep(true, field.name);
  if (absl::EqualsIgnoreCase(text, "false")) return Keep(false, field.name);
  if (double number = 0; absl::SimpleAtod(text, &number)) return Keep(number, field.name);
  return Parse(field);
}

absl::StatusOr<Field> Fields::Structured(std::string_view key) const {
  KEEL_ASSIGN_OR_RETURN(Field field, Get(key, ""));
  if (!field.value.is_string()) return field;
  return Parse(field);
}

absl::StatusOr<Field> Fields::Parse(const Field& field) const {
  KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
  if (!Json::accept(text)) {
    return InputError(field.name, " must be written as JSON, but is ", Describe(field.value));
  }
  absl::StatusOr<Json> value = ParseJson(text);
  if (!value.ok()) return WithContext(value.status(), field.name);
  Field parsed = Keep(*std::move(value), field.name);
  shared_->order.Add(parsed.value, [text] { return OrderedJson::parse(text); });
  return parsed;
}

absl::StatusOr<OrderedJson> Fields::InOrder(const Field& field) const {
  absl::StatusOr<OrderedJson> value = shared_->order.Of(field.value);
  if (!value.ok()) return WithContext(value.status(), field.name);
  return value;
}

const Json* Fields::Peek(std::string_view key) const {
  return Find(object_, key).value_or(nullptr);
}

const Json* Fields::PeekObject(std::string_view key) const { return AsObject(Peek(key)); }

void Fields::MarkUnread(std::string_view key) const { shared_->read.erase(Peek(key)); }

std::vector<Field> Fields::Unread() const {
  std::vector<Field> unread;
  ListUnread(object_, "", unread);
  return unread;
}

bool Fields::ListUnread(const Json& object, const std::string& prefix,
                        std::vector<Field>& unread) const {
  bool some_read = false;
  for (const auto& [key, value] : object.items()) {
    if (shared_->read.contains(&value)) {
      some_read = true;
      continue;
    }
    const auto parsed = shared_->parsed_cells.find(&value);
    const Json& inner = parsed == shared_->parsed_cells.end() ? value : *parsed->second;
    std::vector<Field> inside;
    if (inner.is_object() && ListUnread(inner, absl::StrCat(prefix, key, "."), inside)) {
      some_read = true;
      for (Field& field : inside) unread.push_back(std::move(field));
    } else if (!HoldsNothing(value)) {
      unread.push_back({value, prefix + key});
    }
  }
  return some_read;
}

const Json* Fields::AsObject(const Json* value) const {
  if (value == nullptr || value->is_object()) return value;
  if (!all_text() || !value->is_string()) return nullptr;
  if (!shared_->parsed_cells.contains(value)) {
    const absl::StatusOr<Field> parsed = Parse({*value, ""});
    if (!parsed.ok() || !parsed->value.is_object()) return nullptr;
    shared_->parsed_cells[value] = &parsed->value;
  }
  return shared_->parsed_cells[value];
}

Field Fields::Keep(Json value, std::string name) const {
  return {shared_->kept.emplace_front(std::move(value)), std::move(name)};
}

absl::Status Fields::Missing(std::string_view key, std::string_view advice) const {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> keys;
  ListKeys(object_, "", keys);
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(keys.size(), kMostShown); ++i) shown.push_back(Quoted(keys[i]));
  if (keys.size() > kMostShown) shown.push_back(absl::StrCat(keys.size() - kMostShown, " more"));
  const std::string listed = absl::StrCat(" (", advice, "); the ", noun_, " has ",
                                          shown.empty() ? "no keys" : ListOf(shown, "and"));
  const auto exact = object_.find(key);
  if (exact != object_.end() && exact->is_null()) {
    return InputError(Quoted(key), " is null", listed);
  }
  return InputError("no key ", Quoted(key), listed, DidYouMean(key, keys));
}

absl::StatusOr<const Json*> Fields::Find(const Json& object, std::string_view key) const {
  KEEL_ASSIGN_OR_RETURN(const Json* found, Member(object, key));
  for (size_t dot = key.find('.'); found == nullptr && dot != std::string_view::npos;
       dot = key.find('.', dot + 1)) {
    KEEL_ASSIGN_OR_RETURN(const Json* outer, Member(object, key.substr(0, dot)));
    outer = AsObject(outer);
    if (outer == nullptr) continue;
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
  if (&object == &shared_->row.fields &&
      std::ranges::count(shared_->row.repeated_keys, spelling) > 0) {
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

bool HoldsNothing(const Json& value) {
  if (!value.is_string()) return value.empty();
  const std::string_view text = absl::StripAsciiWhitespace(value.get_ref<const std::string&>());
  return text.empty() || text == "[]" || text == "{}";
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
