// Parses expressions, with Jinja's precedence.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "framework/input/jinja/syntax.h"
#include "framework/input/jinja/token_reader.h"

namespace keel::jinja {

class ExpressionParser {
 public:
  using Rule = Expression (ExpressionParser::*)();

  explicit ExpressionParser(TokenReader& tokens) : tokens_(tokens) {}

  // Parses one `item`, or several separated by commas as a tuple without parentheses.
  Expression Tuple(Rule item = &ExpressionParser::Conditional);

  // These rules are ordered from the lowest precedence to the highest.
  Expression Conditional();
  Expression Or();
  Expression Postfixed();

  // Parses the filter after a "|", to be applied to `value`.
  Expression Filter(Expression value);

  Expression Constant(Value value) const;

 private:
  Expression And();
  Expression Not();
  Expression Comparison();
  Expression Arithmetic(size_t level);
  Expression Filtered();
  Expression Signed();
  Expression Primary();

  Expression Name();
  Expression Number();
  Expression Collection(Expression::Type type, std::string_view closing);
  Expression Subscript(Expression object);
  Expression Call(Expression callee);
  Expression Test(Expression value);
  void ReadArguments(Expression& call);

  // Consumes a comma or `closing`, and returns whether the list has another item.
  bool HasMore(std::string_view closing, bool first);

  template <typename... Operands>
  Expression Node(Expression::Type type, Operands... operands) const;

  TokenReader& tokens_;
  int depth_ = 0;
};

}  // namespace keel::jinja
