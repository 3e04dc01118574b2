// The interpreter's evaluation of expressions. Operators and calls set the line for error messages
// again after evaluating their operands, which may be on other lines.
#include "framework/input/jinja/access.h"
#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/interpreter.h"

namespace keel::jinja {
namespace {

using enum Expression::Type;

Value DictOf(const Items& keys_and_values) {
  Entries entries;
  for (size_t i = 0; i < keys_and_values.size(); i += 2) {
    Set(entries, keys_and_values[i], keys_and_values[i + 1]);
  }
  return Value::Dict(std::move(entries));
}

void AddNamed(Arguments& arguments, const Value& name, const Value& value) {
  if (Find(arguments.named, name) != nullptr) {
    Fail("the argument \"", name.text(), "\" is given twice");
  }
  arguments.named.emplace_back(name, value);
}

}  // namespace

Value Interpreter::Evaluate(const Expression& expression, Scope& scope) {
  line_ = expression.line;
  const Nesting nesting(depth_, kDeepestEvaluation);
  Charge(1);
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.type) {
    case kConstant:
      return expression.constant;
    case kVariable:
      return LookUp(expression.name, scope);
    case kCaptured:
      return scope.captured;
    case kList:
      return Value::List(EvaluateAll(operands, scope));
    case kTuple:
      return Value::Sequence(Kind::kTuple, EvaluateAll(operands, scope));
    case kDict:
      return DictOf(EvaluateAll(operands, scope));
    case kAttribute:
    case kItem:
    case kSlice:
      return Access(expression, scope);
    case kNot:
      return Value::Bool(!Evaluate(operands[0], scope).IsTrue());
    case kAnd:
    case kOr: {
      const Value left = Evaluate(operands[0], scope);
      return left.IsTrue() == (expression.type == kOr) ? left : Evaluate(operands[1], scope);
    }
    case kBinary:
    case kComparison:
      return Operate(expression, scope);
    case kConditional:
      return Evaluate(operands[Evaluate(operands[0], scope).IsTrue() ? 1 : 2], scope);
    case kCall:
      return Call(expression, scope);
    case kMethod:
    case kFilter:
    case kTest:
      return Apply(expression, scope);
  }
  return {};
}

Items Interpreter::EvaluateAll(std::span<const Expression> expressions, Scope& scope) {
  Items values;
  values.reserve(expressions.size());
  for (const Expression& expression : expressions) values.push_back(Evaluate(expression, scope));
  return values;
}

Arguments Interpreter::EvaluateArguments(const Expression& call, Scope& scope) {
  const std::span all = std::span(call.operands).subspan(call.type == kCall ? 0 : 1);
  const size_t positional = all.size() - call.keywords.size();
  Arguments arguments{EvaluateAll(all.first(positional), scope)};
  for (size_t i = 0; i < call.keywords.size(); ++i) {
    const Value value = Evaluate(all[positional + i], scope);
    if (call.keywords[i] == "**") {
      for (const auto& [name, item] : value.entries()) AddNamed(arguments, name, item);
    } else {
      AddNamed(arguments, Value::Borrowed(call.keywords[i]), value);
    }
  }
  line_ = call.line;
  return arguments;
}

Value Interpreter::Operate(const Expression& expression, Scope& scope) {
  Value left = Evaluate(expression.operands[0], scope);
  for (size_t i = 1;; ++i) {
    Value right = Evaluate(expression.operands[i], scope);
    line_ = expression.line;
    Value result = expression.operators[i - 1](left, right);
    if (i == expression.operators.size() || !result.IsTrue()) return result;
    left = std::move(right);
  }
}

Value Interpreter::Access(const Expression& expression, Scope& scope) {
  const Value object = Evaluate(expression.operands[0], scope);
  if (expression.type == kAttribute) return GetAttribute(object, Value::Borrowed(expression.name));
  if (expression.type == kItem) return GetItem(object, Evaluate(expression.operands[1], scope));
  const Items bounds = EvaluateAll(std::span(expression.operands).subspan(1), scope);
  return GetSlice(object, bounds[0], bounds[1], bounds[2]);
}

Value Interpreter::Apply(const Expression& call, Scope& scope) {
  const Value self = Evaluate(call.operands[0], scope);
  const Arguments arguments = EvaluateArguments(call, scope);
  if (call.type == kMethod) return CallMethod(self, call.name, arguments);
  if (call.builtin == nullptr) {
    Unsupported(call.type == kTest ? "the test \"" : "the filter \"", call.name, "\"");
  }
  return call.builtin(self, arguments);
}

Value Interpreter::Call(const Expression& call, Scope& scope) {
  const Arguments arguments = EvaluateArguments(call, scope);
  for (Scope* home = &scope; home != nullptr; home = home->outer) {
    const Binding* binding = home->Find(call.name);
    if (binding == nullptr) continue;
    if (binding->macro == nullptr) Unsupported("calling the variable \"", call.name, "\"");
    return CallMacro(*binding->macro, *home, arguments);
  }
  if (call.name == "namespace") {
    return Value::Namespace(&namespaces_.emplace_back(EntriesOf(arguments)));
  }
  const Builtin function = FindBuiltin(Functions(), call.name);
  if (function == nullptr) Unsupported("the function \"", call.name, "\"");
  return function({}, arguments);
}

Value Interpreter::LookUp(std::string_view name, Scope& scope) {
  for (Scope* home = &scope; home != nullptr; home = home->outer) {
    if (const Binding* binding = home->Find(name)) return binding->value;
  }
  if (name == "varargs" || name == "kwargs") Unsupported("a macro's \"", name, "\"");
  if (name == "namespace" || Functions().contains(name)) return Value::Function();
  return Value::Undefined(Value::Borrowed(name));
}

}  // namespace keel::jinja
