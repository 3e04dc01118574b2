#include "framework/input/jinja/builtins.h"

#include <algorithm>

#include "framework/input/jinja/error.h"

namespace keel::jinja {

void Arguments::BindInto(std::span<const Parameter> parameters, std::span<Value> values) const {
  if (positional.size() > parameters.size()) Fail("a call has too many arguments");
  for (const auto& entry : named) {
    const auto open = parameters.subspan(positional.size());
    if (std::ranges::find(open, entry.first.text(), &Parameter::name) == open.end()) {
      Fail("the argument \"", entry.first.text(), "\" is unknown or given twice");
    }
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [name, fallback] = parameters[i];
    if (i < positional.size()) {
      values[i] = positional[i];
    } else if (const Value* given = Find(named, Value::Borrowed(name))) {
      values[i] = *given;
    } else if (fallback) {
      values[i] = *fallback;
    } else {
      Fail("the argument \"", name, "\" is missing");
    }
  }
}

Builtin FindBuiltin(const Builtins& builtins, std::string_view name) {
  const auto found = builtins.find(name);
  return found == builtins.end() ? nullptr : found->second;
}

Builtin FindFilter(std::string_view name) {
  const Builtin filter = FindBuiltin(ValueFilters(), name);
  return filter != nullptr ? filter : FindBuiltin(ListFilters(), name);
}

Value CallMethod(const Value& self, std::string_view name, const Arguments& arguments) {
  if (self.is(Kind::kUndefined)) self.FailExpecting(absl::StrCat("a value with \"", name, "\""));
  if (self.is_markup()) Unsupported("\"", name, "\" on the result of \"safe\"");
  const Builtin method = self.is(Kind::kString) ? FindBuiltin(StringMethods(), name)
                         : self.is(Kind::kDict) ? FindBuiltin(DictMethods(), name)
                                                : nullptr;
  if (method == nullptr) Unsupported("the method \"", name, "\" of ", self.Description());
  return method(self, arguments);
}

Entries EntriesOf(const Arguments& arguments) {
  if (arguments.positional.size() > 1) Fail("a call has too many arguments");
  Entries entries;
  for (const Value& source : arguments.positional) {
    const Value pairs =
        (source.is(Kind::kDict) ? CallMethod(source, "items", {}) : source).ToList();
    for (const Value& pair : pairs.items()) {
      if (pair.items().size() != 2) pair.FailExpecting("a pair");
      Set(entries, pair.items()[0], pair.items()[1]);
    }
  }
  for (const auto& [name, value] : arguments.named) Set(entries, name, value);
  return entries;
}

}  // namespace keel::jinja
