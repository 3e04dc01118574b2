#include "framework/input/jinja/value.h"

#include <algorithm>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/unicode.h"

namespace keel::jinja {

struct Value::Contents {
  Items items;
  Entries entries;
  mutable bool used = false;  // Whether a generator has been iterated.
};

Value Value::Undefined(const Value& name) {
  Value value = name.is(Kind::kString) ? name : Value();
  value.kind_ = Kind::kUndefined;
  return value;
}

Value Value::Float(double number) {
  Value value(Kind::kFloat);
  value.float_ = number;
  return value;
}

Value Value::String(std::string text) {
  auto shared = std::make_shared<const std::string>(std::move(text));
  Value value = Borrowed(*shared);
  value.shared_ = std::move(shared);
  return value;
}

Value Value::Borrowed(std::string_view text) {
  Value value(Kind::kString);
  value.text_ = text;
  return value;
}

Value Value::Sequence(Kind kind, Items items) {
  if (items.size() > kLongestList) Fail("a list has more than ", kLongestList, " items");
  Value value(kind);
  for (const Value& item : items) value.Contain(item);
  value.shared_ = std::make_shared<Contents>(Contents{.items = std::move(items)});
  return value;
}

Value Value::Dict(Entries entries) {
  Value value(Kind::kDict);
  for (const auto& [key, item] : entries) {
    value.Contain(key);
    value.Contain(item);
  }
  value.shared_ = std::make_shared<Contents>(Contents{.entries = std::move(entries)});
  return value;
}

Value Value::Namespace(Entries* attributes) {
  Value value(Kind::kNamespace);
  value.attributes_ = attributes;
  return value;
}

Value Value::Loop(const Value& list, size_t index) {
  Value value = list;
  value.kind_ = Kind::kLoop;
  value.integer_ = index;
  return value;
}

void Value::Contain(const Value& part) {
  Charge(1);
  depth_ = std::max(depth_, part.depth_ + 1);
  if (depth_ > kDeepestValue) Fail("a value nests more than ", kDeepestValue, " levels deep");
}

const Value::Contents& Value::contents() const {
  return *static_cast<const Contents*>(shared_.get());
}

int64_t Value::integer() const {
  if (!is_integer()) FailExpecting("an integer");
  return integer_;
}

double Value::number() const {
  if (!is_number()) FailExpecting("a number");
  return is(Kind::kFloat) ? float_ : static_cast<double>(integer_);
}

std::string_view Value::text() const {
  if (!is(Kind::kString)) FailExpecting("a string");
  return text_;
}

const Items& Value::items() const {
  if (!has_items() && !is(Kind::kLoop)) FailExpecting("a list");
  return contents().items;
}

const Entries& Value::entries() const {
  if (!is(Kind::kDict)) FailExpecting("a dict");
  return contents().entries;
}

Entries& Value::attributes() const {
  if (!is(Kind::kNamespace)) FailExpecting("a namespace");
  return *attributes_;
}

Value Value::Substring(std::string_view part) const {
  Value value = *this;
  value.text_ = part;
  return value;
}

Value Value::AsMarkup() const {
  Value value = *this;
  value.integer_ = 1;
  return value;
}

bool Value::IsTrue() const {
  if (is(Kind::kUndefined) || is(Kind::kNone)) return false;
  if (is_number()) return number() != 0;
  if (is(Kind::kString)) return !text_.empty();
  if (is_indexed() || is(Kind::kView) || is(Kind::kDict)) return Length() > 0;
  return true;
}

size_t Value::Length() const {
  if (is(Kind::kUndefined)) return 0;
  if (is(Kind::kString)) return CountCharacters(text_);
  if (is(Kind::kDict)) return entries().size();
  if (is(Kind::kGenerator)) FailExpecting("a list");
  return items().size();
}

Value Value::ToList() const {
  if (is(Kind::kGenerator) && std::exchange(contents().used, true)) {
    Unsupported("a second pass over a generator");
  }
  if (has_items()) {
    Value list = *this;
    list.kind_ = Kind::kList;
    return list;
  }
  Items items;
  if (is(Kind::kString)) {
    if (Length() > kLongestList) Fail("a list has more than ", kLongestList, " items");
    for (const std::string_view c : Characters(text_)) items.push_back(Substring(c));
  } else if (is(Kind::kDict)) {
    for (const auto& entry : entries()) items.push_back(entry.first);
  } else if (!is(Kind::kUndefined)) {
    FailExpecting("something to loop over");
  }
  return List(std::move(items));
}

std::string Value::Description() const {
  if (is(Kind::kUndefined) && !text_.empty()) {
    return absl::StrCat("\"", text_.substr(0, 100), "\", which is undefined");
  }
  // The names are in the order of Kind.
  static constexpr const char* kNames[] = {
      "an undefined value", "none",   "a boolean",   "an integer", "a float",
      "a string",           "a list", "a tuple",     "a range",    "a view of a dict",
      "a generator",        "a dict", "a namespace", "a loop",     "a function"};
  return kNames[static_cast<int>(kind_)];
}

void Value::FailExpecting(std::string_view expected) const {
  Fail("expected ", expected, ", found ", Description());
}

bool Equal(const Value& a, const Value& b) {
  Charge(1);
  if (a.is_integer() && b.is_integer()) return a.integer() == b.integer();
  if (a.is_number() && b.is_number()) return a.number() == b.number();
  if (a.kind() != b.kind()) return false;
  if (a.is(Kind::kUndefined) || a.is(Kind::kNone)) return true;
  if (a.is(Kind::kString)) {
    if (a.text().size() != b.text().size()) return false;
    ChargeForText(a.text().size());
    return a.text() == b.text();
  }
  if (a.is_indexed()) return std::ranges::equal(a.items(), b.items(), Equal);
  if (a.is(Kind::kNamespace)) return &a.attributes() == &b.attributes();
  if (!a.is(Kind::kDict)) Unsupported("comparing ", a.Description(), " with another");
  return a.Length() == b.Length() && std::ranges::all_of(a.entries(), [&](const auto& entry) {
           const Value* other = Find(b.entries(), entry.first);
           return other != nullptr && Equal(entry.second, *other);
         });
}

const Value* Find(const Entries& entries, const Value& key) {
  for (const auto& entry : entries) {
    if (Equal(entry.first, key)) return &entry.second;
  }
  return nullptr;
}

void Set(Entries& entries, const Value& key, Value value) {
  if (key.is(Kind::kList) || key.is(Kind::kDict)) key.FailExpecting("a key");
  for (auto& entry : entries) {
    if (!Equal(entry.first, key)) continue;
    entry.second = std::move(value);
    return;
  }
  entries.emplace_back(key, std::move(value));
}

}  // namespace keel::jinja
