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

  // One `item`, or a tuple of several with commas and no parentheses.
  Expression Tuple(Rule item = &ExpressionParser::Conditional);

  // From the loosest to the tightest.
  Expression Conditional();
  Expression Or();
  Expression Postfixed();

  // What follows a "|".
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

  // Whether a list that ends with `closing` has another item.
  bool HasMore(std::string_view closing, bool first);

  template <typename... Operands>
  Expression Node(Expression::Type type, Operands... operands) const;

  TokenReader& tokens_;
  int depth_ = 0;
};

}  // namespace keel::jinja
