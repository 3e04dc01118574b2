// The interpreter's statements and scopes.
#include <algorithm>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/interpreter.h"
#include "framework/input/jinja/printing.h"

namespace keel::jinja {

Interpreter::Binding* Interpreter::Scope::Find(std::string_view name) {
  Charge(bindings.size() / 16);
  for (Binding& binding : bindings) {
    if (binding.name == name) return &binding;
  }
  return nullptr;
}

void Interpreter::Scope::Bind(Binding binding) {
  Binding* old = Find(binding.name);
  (old != nullptr ? *old : bindings.emplace_back()) = std::move(binding);
}

std::string Interpreter::Render(const Block& block, const Entries& variables) {
  Interpreter interpreter;
  try {
    Scope scope;
    for (const auto& [name, value] : variables) scope.Bind({name.text(), value});
    std::string out;
    interpreter.Run(block, scope, out);
    return out;
  } catch (const Error& error) {
    FailAt(interpreter.line_, error.message);
  }
}

Interpreter::Flow Interpreter::Run(const Block& block, Scope& scope, std::string& out) {
  const Nesting nesting(depth_, kDeepestEvaluation);
  Charge(1 + block.size());
  for (const Statement& statement : block) {
    if (const Flow flow = Run(statement, scope, out); flow != Flow::kNext) return flow;
  }
  return Flow::kNext;
}

Interpreter::Flow Interpreter::Run(const Statement& statement, Scope& scope, std::string& out) {
  switch (statement.type) {
    case Statement::kText:
      Append(out, statement.name);
      break;
    case Statement::kOutput:
      Print(Evaluate(statement.value, scope), out);
      break;
    case Statement::kIf:
      for (const Statement& branch : statement.body) {
        if (Evaluate(branch.value, scope).IsTrue()) return Run(branch, scope, out);
      }
      break;
    case Statement::kBranch:
      return Run(statement.body, scope, out);
    case Statement::kFor:
      return RunLoop(statement, scope, out);
    case Statement::kSet:
      Assign(statement.target, Evaluate(statement.value, scope), scope);
      break;
    case Statement::kCapture:
    case Statement::kFilter:
      return RunCapture(statement, scope, out);
    case Statement::kMacro:
      scope.Bind({statement.name, Value::Function(), &statement});
      break;
    case Statement::kScope: {
      Scope inner{&scope};
      return Run(statement.body, inner, out);
    }
    case Statement::kBreak:
      return Flow::kBreak;
    case Statement::kContinue:
      return Flow::kContinue;
  }
  return Flow::kNext;
}

Interpreter::Flow Interpreter::RunLoop(const Statement& loop, Scope& scope, std::string& out) {
  Value list = Evaluate(loop.value, scope).ToList();
  Scope inner{&scope};
  if (loop.condition) {
    Items kept;
    for (const Value& item : list.items()) {
      Assign(loop.target, item, inner);
      if (Evaluate(*loop.condition, inner).IsTrue()) kept.push_back(item);
    }
    list = Value::List(std::move(kept));
  }
  // Jinja runs the `else` unless some iteration reaches the end of the body.
  bool finished_a_pass = false;
  for (size_t i = 0; i < list.items().size(); ++i) {
    inner.bindings.clear();
    inner.Bind({"loop", Value::Loop(list, i)});
    Assign(loop.target, list.items()[i], inner);
    const Flow flow = Run(loop.body, inner, out);
    if (flow == Flow::kBreak) break;
    finished_a_pass |= flow == Flow::kNext;
  }
  inner.bindings.clear();
  return finished_a_pass ? Flow::kNext : Run(loop.otherwise, inner, out);
}

Interpreter::Flow Interpreter::RunCapture(const Statement& capture, Scope& scope,
                                          std::string& out) {
  Scope inner{&scope};
  std::string text;
  if (const Flow flow = Run(capture.body, inner, text); flow != Flow::kNext) return flow;
  inner.captured = Value::String(std::move(text));
  const Value value = Evaluate(capture.value, inner);
  capture.type == Statement::kFilter ? Print(value, out) : Assign(capture.target, value, scope);
  return Flow::kNext;
}

void Interpreter::Assign(const Expression& target, Value value, Scope& scope) {
  line_ = target.line;
  Charge(1);
  if (target.type == Expression::kVariable) return scope.Bind({target.name, std::move(value)});
  if (target.type == Expression::kAttribute) {
    if (target.name.starts_with('_')) Fail("a namespace's attribute cannot start with \"_\"");
    Entries& attributes = Evaluate(target.operands[0], scope).attributes();
    return Set(attributes, Value::Borrowed(target.name), std::move(value));
  }
  const Value list = value.ToList();
  if (list.Length() != target.operands.size()) {
    Fail("expected ", target.operands.size(), " values to unpack, found ", list.Length());
  }
  for (size_t i = 0; i < list.Length(); ++i) Assign(target.operands[i], list.items()[i], scope);
}

Value Interpreter::CallMacro(const Statement& macro, Scope& home, const Arguments& arguments) {
  const size_t positional = arguments.positional.size();
  if (positional > macro.parameters.size()) {
    Fail("the macro \"", macro.name, "\" is given too many arguments");
  }
  const std::span open = std::span(macro.parameters).subspan(positional);
  Scope scope{&home};
  for (size_t i = 0; i < positional; ++i) {
    scope.Bind({macro.parameters[i].name, arguments.positional[i]});
  }
  for (const auto& [name, value] : arguments.named) {
    if (std::ranges::find(open, name.text(), &Statement::MacroParameter::name) == open.end()) {
      Fail("the argument \"", name.text(), "\" is unknown or given twice");
    }
    scope.Bind({name.text(), value});
  }
  for (const auto& [name, fallback] : open) {
    if (scope.Find(name) == nullptr) scope.Bind({name, Evaluate(fallback, scope)});
  }
  std::string text;
  Run(macro.body, scope, text);
  return Value::String(std::move(text));
}

}  // namespace keel::jinja
