// Filters that iterate over a list, a dict or the characters of a string.
#include <algorithm>

#include <absl/strings/numbers.h>

#include "framework/input/jinja/access.h"
#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/builtins.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/operators.h"
#include "framework/input/jinja/printing.h"
#include "framework/input/jinja/unicode.h"

namespace keel::jinja {
namespace {

Items ItemsOf(const Value& self) {
  Items items = self.ToList().items();
  Charge(items.size());
  return items;
}

Value Generator(Items items) { return Value::Sequence(Kind::kGenerator, std::move(items)); }

// Resolves a filter's `attribute` argument. `path` is None for the item itself, an index, or keys
// joined by dots.
Value Follow(Value item, const Value& path) {
  if (path.is(Kind::kNone)) return item;
  if (!path.is(Kind::kString)) return GetItem(item, path);
  for (const Value& key : ItemsOf(CallMethod(path, "split", {{Value::Borrowed(".")}}))) {
    uint32_t index = 0;
    item = GetItem(item, absl::SimpleAtoi(key.text(), &index) ? Value::Int(index) : key);
  }
  return item;
}

Value KeyOf(const Value& item, const Value& path, const Value& case_sensitive) {
  const Value key = Follow(item, path);
  return key.is(Kind::kString) && !case_sensitive.IsTrue() ? Value::String(Lower(key.text())) : key;
}

Value Sorted(const Value& self, const Value& path, const Value& case_sensitive, bool reverse) {
  if (path.is(Kind::kString) && Contains(path, Value::Borrowed(","))) {
    Unsupported("sorting by several attributes");
  }
  Entries keyed;
  for (const Value& item : ItemsOf(self)) {
    // Wrap the key in a list, so that equal keys compare even if their type has no ordering.
    keyed.emplace_back(Value::List({KeyOf(item, path, case_sensitive)}), item);
  }
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return reverse ? Less(b.first, a.first) : Less(a.first, b.first);
  });
  Items items;
  for (const auto& entry : keyed) items.push_back(entry.second);
  return Value::List(std::move(items));
}

Value Sort(const Value& self, const Arguments& arguments) {
  const auto [reverse, case_sensitive, path] =
      arguments.Bind({{"reverse", Value::Bool(false)},
                      {"case_sensitive", Value::Bool(false)},
                      {"attribute", Value::None()}});
  return Sorted(self, path, case_sensitive, reverse.IsTrue());
}

Value DictSort(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, by, reverse] = arguments.Bind({{"case_sensitive", Value::Bool(false)},
                                                             {"by", Value::Borrowed("key")},
                                                             {"reverse", Value::Bool(false)}});
  if (by.text() != "key" && by.text() != "value") Fail("a dict is sorted by key or by value");
  return Sorted(CallMethod(self, "items", {}), Value::Int(by.text() == "key" ? 0 : 1),
                case_sensitive, reverse.IsTrue());
}

Value Unique(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, path] =
      arguments.Bind({{"case_sensitive", Value::Bool(false)}, {"attribute", Value::None()}});
  Entries seen;
  Items items;
  for (const Value& item : ItemsOf(self)) {
    Set(seen, KeyOf(item, path, case_sensitive), {});
    if (seen.size() > items.size()) items.push_back(item);
  }
  return Generator(std::move(items));
}

template <bool largest>
Value Extreme(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, path] =
      arguments.Bind({{"case_sensitive", Value::Bool(false)}, {"attribute", Value::None()}});
  return GetItem(Sorted(self, path, case_sensitive, largest), Value::Int(0));
}

// A filter or test that is named by an argument, as in map("upper"), bound to the arguments after
// it.
struct Delegate {
  Delegate(const Arguments& outer, size_t position, bool is_test) {
    if (position >= outer.positional.size()) Fail("the name of a filter is missing");
    const std::string_view name = outer.positional[position].text();
    function = is_test ? FindBuiltin(Tests(), name) : FindFilter(name);
    if (function == nullptr) Unsupported(is_test ? "the test \"" : "the filter \"", name, "\"");
    arguments = {{outer.positional.begin() + position + 1, outer.positional.end()}, outer.named};
    Charge(outer.positional.size());
  }

  Value operator()(const Value& item) const {
    thread_local int depth = 0;  // Recursion is possible, since `map` can name itself.
    const Nesting nesting(depth, kDeepestValue);
    return function(item, arguments);
  }

  Builtin function;
  Arguments arguments;
};

Value Map(const Value& self, const Arguments& arguments) {
  if (!self.IsTrue()) return Generator({});
  Items items = ItemsOf(self);
  if (!arguments.positional.empty()) {
    std::ranges::transform(items, items.begin(), Delegate(arguments, 0, /*is_test=*/false));
    return Generator(std::move(items));
  }
  const auto [path, fallback] = arguments.Bind({{"attribute"}, {"default", Value::None()}});
  for (Value& item : items) {
    item = Follow(item, path);
    if (item.is(Kind::kUndefined) && !fallback.is(Kind::kNone)) item = fallback;
  }
  return Generator(std::move(items));
}

template <bool wanted, bool by_attribute>
Value Select(const Value& self, const Arguments& arguments) {
  if (!self.IsTrue()) return Generator({});
  if (by_attribute && arguments.positional.empty()) Fail("the name of an attribute is missing");
  const Value path = by_attribute ? arguments.positional[0] : Value::None();
  const size_t test_position = by_attribute ? 1 : 0;
  std::optional<Delegate> test;
  if (arguments.positional.size() > test_position) test.emplace(arguments, test_position, true);
  Items items = ItemsOf(self);
  std::erase_if(items, [&](const Value& item) {
    const Value subject = Follow(item, path);
    return (test ? (*test)(subject) : subject).IsTrue() != wanted;
  });
  return Generator(std::move(items));
}

Value JoinItems(const Value& self, const Arguments& arguments) {
  const auto [separator, path] =
      arguments.Bind({{"d", Value::Borrowed("")}, {"attribute", Value::None()}});
  const Items items = ItemsOf(self);
  std::string text;
  for (const Value& item : items) {
    if (&item != &items.front()) Print(separator, text);
    Print(Follow(item, path), text);
  }
  return Value::String(std::move(text));
}

Value Reverse(const Value& self) {
  Value reversed = GetSlice(self.is(Kind::kString) ? self : self.ToList(), Value::None(),
                            Value::None(), Value::Int(-1));
  if (self.is(Kind::kString) || self.is(Kind::kGenerator)) return reversed;
  return Generator(reversed.items());
}

Value Pairs(const Value& self) {
  return Generator(self.is(Kind::kUndefined) ? Items() : ItemsOf(CallMethod(self, "items", {})));
}

Value First(const Value& self) { return GetItem(self.ToList(), Value::Int(0)); }
Value Last(const Value& self) { return GetItem(self.ToList(), Value::Int(-1)); }
Value Length(const Value& self) { return Value::Int(self.Length()); }
Value List(const Value& self) { return self.ToList(); }

}  // namespace

const Builtins& ListFilters() {
  static const Builtins filters = {
      {"count", Plain<Length>},
      {"dictsort", DictSort},
      {"first", Plain<First>},
      {"items", Plain<Pairs>},
      {"join", JoinItems},
      {"last", Plain<Last>},
      {"length", Plain<Length>},
      {"list", Plain<List>},
      {"map", Map},
      {"max", Extreme<true>},
      {"min", Extreme<false>},
      {"reject", Select<false, false>},
      {"rejectattr", Select<false, true>},
      {"reverse", Plain<Reverse>},
      {"select", Select<true, false>},
      {"selectattr", Select<true, true>},
      {"sort", Sort},
      {"unique", Unique},
  };
  return filters;
}

}  // namespace keel::jinja
