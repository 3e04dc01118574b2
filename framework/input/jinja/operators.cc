#include "framework/input/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstring>
#include <map>

#include <absl/strings/str_replace.h>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/printing.h"

namespace keel::jinja {
namespace {

using Operand = const Value&;

bool AreIntegers(Operand a, Operand b) { return a.is_integer() && b.is_integer(); }
bool IsListOrTuple(Operand a) { return a.is(Kind::kList) || a.is(Kind::kTuple); }

[[noreturn]] void Overflow() { Unsupported("an integer of more than 64 bits"); }

std::partial_ordering Compare(Operand a, Operand b) {
  Charge(1);
  if (AreIntegers(a, b)) return a.integer() <=> b.integer();
  if (a.is_number() && b.is_number()) return a.number() <=> b.number();
  if (a.is(Kind::kString) && b.is(Kind::kString)) {
    ChargeForText(std::min(a.text().size(), b.text().size()));
    return a.text() <=> b.text();
  }
  if (a.kind() != b.kind() || !IsListOrTuple(a)) {
    Fail("cannot order ", a.Description(), " and ", b.Description());
  }
  const auto [left, right] = std::ranges::mismatch(a.items(), b.items(), Equal);
  if (left != a.items().end() && right != b.items().end()) return Compare(*left, *right);
  return a.Length() <=> b.Length();
}

Value Concatenate(Operand a, Operand b) {
  std::string text;
  if (a.is(Kind::kString) && b.is(Kind::kString)) text.reserve(a.text().size() + b.text().size());
  Print(a, text);
  Print(b, text);
  return Value::String(std::move(text));
}

Value EscapedForHtml(Operand a) {
  if (a.is_markup()) return a;
  return Value::String(absl::StrReplaceAll(
      a.text(), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}}));
}

Value Add(Operand a, Operand b) {
  if (a.is(Kind::kString) && b.is(Kind::kString)) {
    if (!a.is_markup() && !b.is_markup()) return Concatenate(a, b);
    return Concatenate(EscapedForHtml(a), EscapedForHtml(b)).AsMarkup();
  }
  if (a.kind() == b.kind() && IsListOrTuple(a)) {
    Items items = a.items();
    items.insert(items.end(), b.items().begin(), b.items().end());
    return Value::Sequence(a.kind(), std::move(items));
  }
  if (!a.is_number() || !b.is_number()) {
    Fail("cannot add ", a.Description(), " and ", b.Description());
  }
  if (!AreIntegers(a, b)) return Value::Float(a.number() + b.number());
  int64_t sum = 0;
  if (__builtin_add_overflow(a.integer(), b.integer(), &sum)) Overflow();
  return Value::Int(sum);
}

Value Subtract(Operand a, Operand b) {
  if (!AreIntegers(a, b)) return Value::Float(a.number() - b.number());
  int64_t difference = 0;
  if (__builtin_sub_overflow(a.integer(), b.integer(), &difference)) Overflow();
  return Value::Int(difference);
}

Value Repeat(Operand a, int64_t times) {
  if (a.is(Kind::kString)) {
    std::string text;
    for (int64_t i = 0; i < times; ++i) Append(text, a.text());
    return a.is_markup() ? Value::String(text).AsMarkup() : Value::String(std::move(text));
  }
  Items items;
  for (int64_t i = 0; i < times && a.IsTrue() && items.size() <= kLongestList; ++i) {
    items.insert(items.end(), a.items().begin(), a.items().end());
  }
  return Value::Sequence(a.kind(), std::move(items));
}

Value Multiply(Operand a, Operand b) {
  if (a.is(Kind::kString) || IsListOrTuple(a)) return Repeat(a, b.integer());
  if (b.is(Kind::kString) || IsListOrTuple(b)) return Repeat(b, a.integer());
  if (!AreIntegers(a, b)) return Value::Float(a.number() * b.number());
  int64_t product = 0;
  if (__builtin_mul_overflow(a.integer(), b.integer(), &product)) Overflow();
  return Value::Int(product);
}

double Divisor(Operand b) {
  if (b.number() == 0) Fail("division by zero");
  return b.number();
}

Value Divide(Operand a, Operand b) { return Value::Float(a.number() / Divisor(b)); }

// The result has the sign of `b`.
Value Modulo(Operand a, Operand b) {
  if (a.is(Kind::kString)) Unsupported("formatting with \"%\"");
  const double divisor = Divisor(b);
  if (AreIntegers(a, b)) {
    const int64_t rest = divisor == -1 ? 0 : a.integer() % b.integer();
    return Value::Int(rest != 0 && (rest < 0) != (divisor < 0) ? rest + b.integer() : rest);
  }
  const double rest = std::fmod(a.number(), divisor);
  if (rest == 0) return Value::Float(std::copysign(0.0, divisor));
  return Value::Float((rest < 0) != (divisor < 0) ? rest + divisor : rest);
}

Value FloorDivide(Operand a, Operand b) {
  const Value multiple = Subtract(a, Modulo(a, b));
  if (!AreIntegers(a, b)) {
    const double quotient = std::round(multiple.number() / b.number());
    return Value::Float(std::copysign(quotient, a.number() / b.number()));
  }
  return b.integer() == -1 ? Multiply(a, b) : Value::Int(multiple.integer() / b.integer());
}

Value Power(Operand a, Operand b) {
  if (!AreIntegers(a, b) || b.integer() < 0) {
    const double power = std::pow(a.number(), b.number());
    if (!std::isfinite(power)) Fail("the power is not a finite number");
    return Value::Float(power);
  }
  Value power = Value::Int(1);
  for (int64_t i = 0; i < b.integer(); ++i) {
    Charge(1);
    power = Multiply(power, a);
  }
  return power;
}

}  // namespace

Operator FindOperator(std::string_view spelling) {
  static const std::map<std::string_view, Operator> operators = {
      {"+", Add},
      {"-", Subtract},
      {"*", Multiply},
      {"/", Divide},
      {"//", FloorDivide},
      {"%", Modulo},
      {"**", Power},
      {"~", Concatenate},
      {"==", [](Operand a, Operand b) { return Value::Bool(Equal(a, b)); }},
      {"!=", [](Operand a, Operand b) { return Value::Bool(!Equal(a, b)); }},
      {"<", [](Operand a, Operand b) { return Value::Bool(Compare(a, b) < 0); }},
      {"<=", [](Operand a, Operand b) { return Value::Bool(Compare(a, b) <= 0); }},
      {">", [](Operand a, Operand b) { return Value::Bool(Compare(a, b) > 0); }},
      {">=", [](Operand a, Operand b) { return Value::Bool(Compare(a, b) >= 0); }},
      {"in", [](Operand a, Operand b) { return Value::Bool(Contains(b, a)); }},
      {"not in", [](Operand a, Operand b) { return Value::Bool(!Contains(b, a)); }},
  };
  const auto found = operators.find(spelling);
  return found == operators.end() ? nullptr : found->second;
}

bool Less(const Value& a, const Value& b) { return Compare(a, b) < 0; }

bool Contains(const Value& whole, const Value& part) {
  if (whole.is(Kind::kString)) return Search(whole.text(), part.text()) != std::string_view::npos;
  if (whole.is(Kind::kDict)) return Find(whole.entries(), part) != nullptr;
  const Value list = whole.ToList();
  return std::ranges::any_of(list.items(), [&](Operand item) { return Equal(item, part); });
}

size_t Search(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  if (part.size() > text.size()) return std::string_view::npos;
  const auto* found =
      static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
  ChargeForText(found == nullptr ? text.size() : found - text.data() + part.size());
  return found == nullptr ? std::string_view::npos : found - text.data();
}

}  // namespace keel::jinja
