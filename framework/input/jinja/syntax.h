// The syntax tree of a template. Its string views point into the tokens, which must outlive it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "framework/input/jinja/builtins.h"
#include "framework/input/jinja/operators.h"
#include "framework/input/jinja/value.h"

namespace keel::jinja {

struct Expression {
  // The comments list each type's operands.
  enum Type {
    kConstant,
    kVariable,
    kCaptured,     // The text of the block that a filter is applied to.
    kList,         // Items.
    kTuple,        // Items.
    kDict,         // Key, value, key, value...
    kAttribute,    // Object.
    kItem,         // Object, key.
    kSlice,        // Object, start, stop, step.
    kNot,          // Value.
    kAnd,          // Left, right.
    kOr,           // Left, right.
    kBinary,       // Left, right.
    kComparison,   // Two or more, as in a < b < c.
    kConditional,  // Condition, value if true, value if false.
    kCall,         // Arguments.
    kMethod,       // Object, arguments.
    kFilter,       // Value, arguments.
    kTest,         // Value, arguments.
  };

  Type type = kConstant;
  int line = 0;
  int height = 0;
  std::vector<Expression> operands;

  Value constant;
  std::string_view name;
  std::vector<Operator> operators;  // The operators between consecutive operands.
  // The names of the trailing keyword arguments. "**" unpacks a dict.
  std::vector<std::string_view> keywords;
  Builtin builtin = nullptr;  // Null if the filter or test is not supported.
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum Type {
    kText,     // name
    kOutput,   // {{ value }}
    kIf,       // The body is a list of kBranch.
    kBranch,   // {% if value %} body, and likewise for elif and else
    kFor,      // {% for target in value if condition %} body {% else %} otherwise
    kSet,      // {% set target = value %}
    kCapture,  // {% set target | value %} body
    kFilter,   // {% filter value %} body
    kMacro,    // {% macro name(parameters) %} body
    kScope,    // {% generation %} body
    kBreak,
    kContinue,
  };

  struct MacroParameter {
    std::string_view name;
    Expression fallback;
  };

  Type type = kText;
  std::string_view name;
  Expression value;
  Expression target;  // A variable, a namespace's attribute or a tuple of targets.
  std::optional<Expression> condition;
  std::vector<MacroParameter> parameters;
  Block body;
  Block otherwise;
};

}  // namespace keel::jinja
