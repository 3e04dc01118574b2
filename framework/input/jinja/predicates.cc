// Jinja's tests, which are the predicates that follow `is`.
#include "framework/input/jinja/builtins.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/operators.h"

namespace keel::jinja {
namespace {

template <Kind... kinds>
Value IsOneOf(const Value& self) {
  return Value::Bool((self.is(kinds) || ...));
}

Value IsDefined(const Value& self) { return Value::Bool(!self.is(Kind::kUndefined)); }

template <bool truth>
Value IsExactly(const Value& self) {
  return Value::Bool(self.is(Kind::kBool) && self.IsTrue() == truth);
}

// A sequence has a length and can be indexed. Jinja counts an undefined value as one too.
Value IsSequence(const Value& self) {
  return Value::Bool(self.is_indexed() || self.is(Kind::kString) || self.is(Kind::kDict) ||
                     self.is(Kind::kUndefined));
}

Value IsIterable(const Value& self) {
  return Value::Bool(IsSequence(self).IsTrue() || self.has_items() || self.is(Kind::kLoop));
}

Value HasRemainder(const Value& self, const Value& divisor, int64_t rest) {
  return Value::Bool(Equal(FindOperator("%")(self, divisor), Value::Int(rest)));
}

template <int64_t rest>
Value HasParity(const Value& self) {
  return HasRemainder(self, Value::Int(2), rest);
}

Value IsDivisibleBy(const Value& self, const Arguments& arguments) {
  return HasRemainder(self, arguments.Bind({{"num"}})[0], 0);
}

Value IsSameAs(const Value& self, const Arguments& arguments) {
  const auto [other] = arguments.Bind({{"other"}});
  if (self.kind() != other.kind()) return Value::Bool(false);
  if (!self.is(Kind::kNone) && !self.is(Kind::kBool)) {
    Unsupported("\"sameas\" with ", other.Description());
  }
  return Value::Bool(Equal(self, other));
}

template <char... spelling>
Value ByOperator(const Value& self, const Arguments& arguments) {
  static const Operator apply = FindOperator(std::string{spelling...});
  return apply(self, arguments.Bind({{"other"}})[0]);
}

}  // namespace

const Builtins& Tests() {
  static const Builtins tests = {
      {"boolean", Plain<IsOneOf<Kind::kBool>>},
      {"defined", Plain<IsDefined>},
      {"divisibleby", IsDivisibleBy},
      {"even", Plain<HasParity<0>>},
      {"false", Plain<IsExactly<false>>},
      {"float", Plain<IsOneOf<Kind::kFloat>>},
      {"integer", Plain<IsOneOf<Kind::kInt>>},
      {"iterable", Plain<IsIterable>},
      {"mapping", Plain<IsOneOf<Kind::kDict>>},
      {"none", Plain<IsOneOf<Kind::kNone>>},
      {"number", Plain<IsOneOf<Kind::kBool, Kind::kInt, Kind::kFloat>>},
      {"odd", Plain<HasParity<1>>},
      {"sameas", IsSameAs},
      {"sequence", Plain<IsSequence>},
      {"string", Plain<IsOneOf<Kind::kString>>},
      {"true", Plain<IsExactly<true>>},
      {"undefined", Plain<IsOneOf<Kind::kUndefined>>},
      {"in", ByOperator<'i', 'n'>},
      {"==", ByOperator<'=', '='>},
      {"eq", ByOperator<'=', '='>},
      {"equalto", ByOperator<'=', '='>},
      {"!=", ByOperator<'!', '='>},
      {"ne", ByOperator<'!', '='>},
      {"lt", ByOperator<'<'>},
      {"le", ByOperator<'<', '='>},
      {"gt", ByOperator<'>'>},
      {"ge", ByOperator<'>', '='>},
  };
  return tests;
}

}  // namespace keel::jinja
