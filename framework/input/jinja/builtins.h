// The filters, tests, methods and functions that a template can call.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "framework/input/jinja/value.h"

namespace keel::jinja {

struct Parameter {
  std::string_view name;
  std::optional<Value> fallback;  // A parameter without one is required.
};

struct Arguments {
  // Returns one value for each parameter. An argument that matches no parameter is an error.
  template <size_t N>
  std::array<Value, N> Bind(const Parameter (&parameters)[N]) const {
    std::array<Value, N> values;
    BindInto(parameters, values);
    return values;
  }
  void BindInto(std::span<const Parameter> parameters, std::span<Value> values) const;
  void ExpectNone() const { BindInto({}, {}); }

  Items positional;
  Entries named;
};

// `self` is the value being filtered or tested, or the object whose method is called. A global
// function ignores it.
using Builtin = Value (*)(const Value& self, const Arguments& arguments);
using Builtins = std::map<std::string_view, Builtin>;

const Builtins& ValueFilters();
const Builtins& ListFilters();
const Builtins& Tests();
const Builtins& StringMethods();
const Builtins& DictMethods();
const Builtins& Functions();

// These return null if the name is not supported.
Builtin FindBuiltin(const Builtins& builtins, std::string_view name);
Builtin FindFilter(std::string_view name);

Value CallMethod(const Value& self, std::string_view name, const Arguments& arguments);

// Returns the entries that dict() and namespace() build from their arguments.
Entries EntriesOf(const Arguments& arguments);

// Adapts a function of `self` alone into a Builtin that accepts no arguments.
template <auto function>
Value Plain(const Value& self, const Arguments& arguments) {
  arguments.ExpectNone();
  return function(self);
}

}  // namespace keel::jinja
