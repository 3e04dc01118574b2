// Methods of strings and dicts.
#include <algorithm>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/builtins.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/operators.h"
#include "framework/input/jinja/unicode.h"

namespace keel::jinja {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

template <bool left, bool right>
Value Strip(const Value& self, const Arguments& arguments) {
  const Value characters = arguments.Bind({{"chars", Value::None()}})[0];
  const auto is_stripped = [&](std::string_view c) {
    Charge(1);
    return characters.is(Kind::kNone) ? IsSpace(c) : Search(characters.text(), c) != kNotFound;
  };
  std::string_view text = self.text();
  while (left && !text.empty() && is_stripped(FirstCharacter(text))) {
    text.remove_prefix(FirstCharacter(text).size());
  }
  while (right && !text.empty() && is_stripped(LastCharacter(text))) {
    text.remove_suffix(LastCharacter(text).size());
  }
  return self.Substring(text);
}

template <bool at_start>
Value HasAffix(const Value& self, const Arguments& arguments) {
  const auto [affix] = arguments.Bind({{"affix"}});
  const auto fits = [&](const Value& one) {
    ChargeForText(one.text().size());
    return at_start ? self.text().starts_with(one.text()) : self.text().ends_with(one.text());
  };
  return Value::Bool(affix.is(Kind::kTuple) ? std::ranges::any_of(affix.items(), fits)
                                            : fits(affix));
}

// Returns the most splits to make. A negative count means no limit, but kLongestList always
// applies.
size_t MostCuts(const Value& count) { return std::min<size_t>(count.integer(), kLongestList); }

Items SplitAtSpace(const Value& self, size_t most_cuts) {
  Charge(self.text().size());
  Items words;
  std::string_view rest = WithoutLeadingSpace(self.text());
  while (!rest.empty()) {
    size_t size = words.size() == most_cuts ? rest.size() : 0;
    while (size < rest.size() && !IsSpace(FirstCharacter(rest.substr(size)))) {
      size += FirstCharacter(rest.substr(size)).size();
    }
    words.push_back(self.Substring(rest.substr(0, size)));
    rest = WithoutLeadingSpace(rest.substr(size));
  }
  return words;
}

Value Split(const Value& self, const Arguments& arguments) {
  const auto [separator, most] =
      arguments.Bind({{"sep", Value::None()}, {"maxsplit", Value::Int(-1)}});
  if (separator.is(Kind::kNone)) return Value::List(SplitAtSpace(self, MostCuts(most)));
  if (separator.text().empty()) Fail("the separator is empty");
  Items pieces;
  std::string_view rest = self.text();
  while (pieces.size() < MostCuts(most)) {
    const size_t at = Search(rest, separator.text());
    if (at == kNotFound) break;
    pieces.push_back(self.Substring(rest.substr(0, at)));
    rest.remove_prefix(at + separator.text().size());
  }
  pieces.push_back(self.Substring(rest));
  return Value::List(std::move(pieces));
}

Value Replace(const Value& self, const Arguments& arguments) {
  const auto [old, replacement, most] =
      arguments.Bind({{"old"}, {"new"}, {"count", Value::Int(-1)}});
  std::string text;
  std::string_view rest = self.text();
  for (int64_t count = 0; count != most.integer(); ++count) {
    size_t at = Search(rest, old.text());
    // The empty string is found once between any two characters.
    if (old.text().empty() && count > 0)
      at = rest.empty() ? kNotFound : FirstCharacter(rest).size();
    if (at == kNotFound) break;
    Append(text, rest.substr(0, at));
    Append(text, replacement.text());
    rest.remove_prefix(at + old.text().size());
  }
  Append(text, rest);
  return Value::String(std::move(text));
}

Value FindText(const Value& self, const Arguments& arguments) {
  const auto [part] = arguments.Bind({{"sub"}});
  const size_t at = Search(self.text(), part.text());
  return at == kNotFound ? Value::Int(-1) : Value::Int(CountCharacters(self.text().substr(0, at)));
}

Value Join(const Value& self, const Arguments& arguments) {
  const Value list = arguments.Bind({{"iterable"}})[0].ToList();
  std::string text;
  for (const Value& item : list.items()) {
    if (&item != &list.items().front()) Append(text, self.text());
    Append(text, item.text());
  }
  return Value::String(std::move(text));
}

template <std::string (*change)(std::string_view)>
Value Recased(const Value& self) {
  return Value::String(change(self.text()));
}

Value Get(const Value& self, const Arguments& arguments) {
  const auto [key, fallback] = arguments.Bind({{"key"}, {"default", Value::None()}});
  const Value* found = Find(self.entries(), key);
  return found != nullptr ? *found : fallback;
}

template <bool keys, bool values>
Value View(const Value& self) {
  Items items;
  for (const auto& [key, value] : self.entries()) {
    items.push_back(keys && values ? Value::Sequence(Kind::kTuple, {key, value})
                                   : (keys ? key : value));
  }
  return Value::Sequence(Kind::kView, std::move(items));
}

}  // namespace

const Builtins& StringMethods() {
  static const Builtins methods = {
      {"capitalize", Plain<Recased<Capitalized>>},
      {"endswith", HasAffix<false>},
      {"find", FindText},
      {"join", Join},
      {"lower", Plain<Recased<Lower>>},
      {"lstrip", Strip<true, false>},
      {"replace", Replace},
      {"rstrip", Strip<false, true>},
      {"split", Split},
      {"startswith", HasAffix<true>},
      {"strip", Strip<true, true>},
      {"upper", Plain<Recased<Upper>>},
  };
  return methods;
}

const Builtins& DictMethods() {
  static const Builtins methods = {
      {"get", Get},
      {"items", Plain<View<true, true>>},
      {"keys", Plain<View<true, false>>},
      {"values", Plain<View<false, true>>},
  };
  return methods;
}

}  // namespace keel::jinja
