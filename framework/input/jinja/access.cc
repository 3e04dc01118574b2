#include "framework/input/jinja/access.h"

#include <algorithm>
#include <set>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/unicode.h"

namespace keel::jinja {
namespace {

// Returns whether Python has such a method, whether or not this interpreter supports it.
bool HasMethod(const Value& object, std::string_view name) {
  static const std::set<std::string_view> of_strings = {
      "capitalize",   "casefold",    "center",    "count",      "encode",       "endswith",
      "expandtabs",   "find",        "format",    "format_map", "index",        "isalnum",
      "isalpha",      "isascii",     "isdecimal", "isdigit",    "isidentifier", "islower",
      "isnumeric",    "isprintable", "isspace",   "istitle",    "isupper",      "join",
      "ljust",        "lower",       "lstrip",    "maketrans",  "partition",    "removeprefix",
      "removesuffix", "replace",     "rfind",     "rindex",     "rjust",        "rpartition",
      "rsplit",       "rstrip",      "split",     "splitlines", "startswith",   "strip",
      "swapcase",     "title",       "translate", "upper",      "zfill"};
  if (object.is(Kind::kString)) return of_strings.contains(name);
  if (object.is(Kind::kDict)) {
    return name == "get" || name == "items" || name == "keys" || name == "values" ||
           name == "copy" || name == "fromkeys";
  }
  if (object.is(Kind::kList) && name == "copy") return true;
  return object.is_indexed() && (name == "count" || name == "index");
}

// Jinja's immutable sandbox makes these attributes undefined, even if the dict has such a key.
bool ChangesDict(std::string_view method) {
  return method == "update" || method == "pop" || method == "popitem" || method == "clear" ||
         method == "setdefault";
}

Value LoopAttribute(const Value& loop, const Value& attribute) {
  const std::string_view name = attribute.text();
  const int64_t index = loop.loop_index();
  const int64_t length = loop.Length();
  if (name == "index0") return Value::Int(index);
  if (name == "index") return Value::Int(index + 1);
  if (name == "first") return Value::Bool(index == 0);
  if (name == "last") return Value::Bool(index == length - 1);
  if (name == "length") return Value::Int(length);
  if (name == "revindex0") return Value::Int(length - index - 1);
  if (name == "revindex") return Value::Int(length - index);
  if (name == "depth0") return Value::Int(0);
  if (name == "depth") return Value::Int(1);
  if (name == "previtem" && index > 0) return loop.items()[index - 1];
  if (name == "nextitem" && index + 1 < length) return loop.items()[index + 1];
  return Value::Undefined(attribute);
}

Value CharacterAt(const Value& string, int64_t index) {
  std::string_view text = string.text();
  for (; index > 0 && !text.empty(); --index) text.remove_prefix(FirstCharacter(text).size());
  for (; index < -1 && !text.empty(); ++index) text.remove_suffix(LastCharacter(text).size());
  Charge(string.text().size() - text.size());
  if (text.empty()) return {};
  return string.Substring(index < 0 ? LastCharacter(text) : FirstCharacter(text));
}

// Calls `take` with each index of a slice.
template <typename Take>
void ForSlice(int64_t size, const Value& start, const Value& stop, const Value& step,
              const Take& take) {
  const int64_t stride = step.is(Kind::kNone) ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) Fail("a slice's step is zero");
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto place = [&](const Value& bound, int64_t fallback) {
    if (bound.is(Kind::kNone)) return fallback;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? size : 0), lowest, highest);
  };
  const int64_t end = place(stop, stride > 0 ? highest : lowest);
  int64_t index = place(start, stride > 0 ? lowest : highest);
  for (; stride > 0 ? index < end : index > end; index += stride) take(index);
}

}  // namespace

Value GetAttribute(const Value& object, const Value& name) {
  if (object.is(Kind::kUndefined))
    object.FailExpecting(absl::StrCat("a value with \"", name.text(), "\""));
  if (object.is(Kind::kLoop)) return LoopAttribute(object, name);
  if (HasMethod(object, name.text())) return Value::Function();
  const Value* found = nullptr;
  if (object.is(Kind::kNamespace)) found = Find(object.attributes(), name);
  if (object.is(Kind::kDict) && !ChangesDict(name.text())) found = Find(object.entries(), name);
  return found != nullptr ? *found : Value::Undefined(name);
}

Value GetItem(const Value& object, const Value& key) {
  if (object.is(Kind::kDict)) {
    if (const Value* found = Find(object.entries(), key)) return *found;
  }
  if (key.is(Kind::kString)) return GetAttribute(object, key);
  if (object.is(Kind::kUndefined)) object.FailExpecting("a value with items");
  if (!key.is_integer()) return {};
  if (object.is(Kind::kString)) return CharacterAt(object, key.integer());
  if (!object.is_indexed()) return {};
  const int64_t size = object.Length();
  const int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
  return index >= 0 && index < size ? object.items()[index] : Value();
}

Value GetSlice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (object.is(Kind::kString)) {
    const std::vector<std::string_view> characters = Characters(object.text());
    std::string text;
    ForSlice(characters.size(), start, stop, step, [&](int64_t i) { text += characters[i]; });
    const Value slice = Value::String(std::move(text));
    return object.is_markup() ? slice.AsMarkup() : slice;
  }
  if (!object.is_indexed()) object.FailExpecting("a list or string to slice");
  Items items;
  ForSlice(object.Length(), start, stop, step,
           [&](int64_t i) { items.push_back(object.items()[i]); });
  return Value::Sequence(object.kind(), std::move(items));
}

}  // namespace keel::jinja
