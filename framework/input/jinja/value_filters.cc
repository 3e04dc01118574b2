// Filters that apply to a single string, number or other value.
#include <cmath>

#include <absl/strings/numbers.h>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/builtins.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/operators.h"
#include "framework/input/jinja/printing.h"

namespace keel::jinja {
namespace {

Value Default(const Value& self, const Arguments& arguments) {
  const auto [fallback, if_false] =
      arguments.Bind({{"default_value", Value::Borrowed("")}, {"boolean", Value::Bool(false)}});
  return self.is(Kind::kUndefined) || (if_false.IsTrue() && !self.IsTrue()) ? fallback : self;
}

Value Safe(const Value& self) { return ToString(self).AsMarkup(); }
Value Capitalize(const Value& self) { return CallMethod(ToString(self), "capitalize", {}); }
Value LowerCase(const Value& self) { return CallMethod(ToString(self), "lower", {}); }
Value UpperCase(const Value& self) { return CallMethod(ToString(self), "upper", {}); }

Value Trim(const Value& self, const Arguments& arguments) {
  return CallMethod(ToString(self), "strip", arguments);
}

Value ReplaceFilter(const Value& self, const Arguments& arguments) {
  const auto [old, replacement, most] =
      arguments.Bind({{"old"}, {"new"}, {"count", Value::None()}});
  const Value count = most.is(Kind::kNone) ? Value::Int(-1) : most;
  return CallMethod(ToString(self), "replace", {{ToString(old), ToString(replacement), count}});
}

// `width` is either a number of spaces or the indentation string itself.
std::string Indentation(const Value& width) {
  if (width.is(Kind::kString)) return std::string(width.text());
  return std::string(FindOperator("*")(Value::Borrowed(" "), width).text());
}

Value Json(const Value& self, const Arguments& arguments) {
  const auto [ensure_ascii, indent, separators, sort_keys] =
      arguments.Bind({{"ensure_ascii", Value::Bool(false)},
                      {"indent", Value::None()},
                      {"separators", Value::None()},
                      {"sort_keys", Value::Bool(false)}});
  JsonStyle style{.ensure_ascii = ensure_ascii.IsTrue(), .sort_keys = sort_keys.IsTrue()};
  if (!indent.is(Kind::kNone)) {
    style.indent = Indentation(indent);
    style.after_item = ",";
  }
  if (!separators.is(Kind::kNone)) {
    if (separators.items().size() != 2) separators.FailExpecting("two separators");
    style.after_item = separators.items()[0].text();
    style.after_key = separators.items()[1].text();
  }
  ChargeForText(style.after_item.size() + style.after_key.size() +
                style.indent.value_or("").size());
  return Value::String(ToJson(self, style));
}

std::optional<double> AsNumber(const Value& self) {
  if (self.is(Kind::kUndefined)) self.FailExpecting("a number");
  if (self.is_number()) return self.number();
  if (!self.is(Kind::kString)) return std::nullopt;
  const std::string_view text = self.text();
  ChargeForText(text.size());
  double number = 0;
  const bool hexadecimal = text.find_first_of("xX") != std::string_view::npos;
  if (hexadecimal || !absl::SimpleAtod(text, &number)) return std::nullopt;
  return number;
}

Value Float(const Value& self, const Arguments& arguments) {
  const auto [fallback] = arguments.Bind({{"default", Value::Float(0)}});
  const std::optional<double> number = AsNumber(self);
  return number ? Value::Float(*number) : fallback;
}

Value Int(const Value& self, const Arguments& arguments) {
  const auto [fallback] = arguments.Bind({{"default", Value::Int(0)}});
  const std::optional<double> number = AsNumber(self);
  if (!number || !std::isfinite(*number)) return fallback;
  if (self.is_integer()) return Value::Int(self.integer());
  int64_t exact = 0;
  if (self.is(Kind::kString) && absl::SimpleAtoi(self.text(), &exact)) return Value::Int(exact);
  if (std::abs(*number) >= 0x1p63) Unsupported("an integer of more than 64 bits");
  return Value::Int(static_cast<int64_t>(*number));
}

Value Abs(const Value& self) {
  return FindOperator("*")(self, Value::Int(std::signbit(self.number()) ? -1 : 1));
}

}  // namespace

const Builtins& ValueFilters() {
  static const Builtins filters = {
      {"abs", Plain<Abs>},
      {"capitalize", Plain<Capitalize>},
      {"d", Default},
      {"default", Default},
      {"float", Float},
      {"int", Int},
      {"lower", Plain<LowerCase>},
      {"replace", ReplaceFilter},
      {"safe", Plain<Safe>},
      {"string", Plain<ToString>},
      {"tojson", Json},
      {"trim", Trim},
      {"upper", Plain<UpperCase>},
  };
  return filters;
}

}  // namespace keel::jinja
