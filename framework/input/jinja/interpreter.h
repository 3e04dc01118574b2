// Holds the state of one rendering of a parsed template.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/input/jinja/syntax.h"

namespace keel::jinja {

class Interpreter {
 public:
  // If two variables have the same name, the later one wins.
  static std::string Render(const Block& block, const Entries& variables);

 private:
  enum class Flow { kNext, kBreak, kContinue };

  struct Binding {
    std::string_view name;
    Value value;
    const Statement* macro = nullptr;
  };

  // The template, each loop iteration and each macro call has its own scope. An `if` does not.
  struct Scope {
    Binding* Find(std::string_view name);
    void Bind(Binding binding);

    Scope* outer = nullptr;
    std::vector<Binding> bindings;
    Value captured;
  };

  // These are defined in statements.cc.
  Flow Run(const Block& block, Scope& scope, std::string& out);
  Flow Run(const Statement& statement, Scope& scope, std::string& out);
  Flow RunLoop(const Statement& loop, Scope& scope, std::string& out);
  Flow RunCapture(const Statement& capture, Scope& scope, std::string& out);
  void Assign(const Expression& target, Value value, Scope& scope);
  // `home` is the scope in which the macro was defined.
  Value CallMacro(const Statement& macro, Scope& home, const Arguments& arguments);

  // These are defined in expressions.cc.
  Value Evaluate(const Expression& expression, Scope& scope);
  Items EvaluateAll(std::span<const Expression> expressions, Scope& scope);
  Arguments EvaluateArguments(const Expression& call, Scope& scope);
  Value Operate(const Expression& expression, Scope& scope);
  Value Access(const Expression& expression, Scope& scope);
  Value Apply(const Expression& call, Scope& scope);
  Value Call(const Expression& call, Scope& scope);
  static Value LookUp(std::string_view name, Scope& scope);

  std::deque<Entries> namespaces_;
  int line_ = 1;  // The line that an error reports.
  int depth_ = 0;
};

}  // namespace keel::jinja
