#include "framework/input/jinja/expression_parser.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "framework/input/jinja/bounds.h"

namespace keel::jinja {
namespace {

using enum Expression::Type;

void Add(Expression& node, Expression operand) {
  node.height = std::max(node.height, operand.height + 1);
  if (node.height > kDeepestSyntax) {
    Fail("the template nests more than ", kDeepestSyntax, " levels deep");
  }
  node.operands.push_back(std::move(operand));
}

}  // namespace

template <typename... Operands>
Expression ExpressionParser::Node(Expression::Type type, Operands... operands) const {
  Expression node{.type = type, .line = tokens_.line()};
  (Add(node, std::move(operands)), ...);
  return node;
}

Expression ExpressionParser::Constant(Value value) const {
  return {.line = tokens_.line(), .constant = std::move(value)};
}

Expression ExpressionParser::Tuple(Rule item) {
  Expression first = (this->*item)();
  if (!tokens_.Sees(",")) return first;
  Expression tuple = Node(kTuple, std::move(first));
  while (tokens_.Accept(",") && !tokens_.Sees(")") && !tokens_.Sees("}}") && !tokens_.Sees("%}")) {
    Add(tuple, (this->*item)());
  }
  return tuple;
}

Expression ExpressionParser::Conditional() {
  const Nesting nesting(depth_, kDeepestSyntax);
  Expression value = Or();
  while (tokens_.Accept("if")) {
    Expression condition = Or();
    Expression otherwise = tokens_.Accept("else") ? Conditional() : Constant({});
    value = Node(kConditional, std::move(condition), std::move(value), std::move(otherwise));
  }
  return value;
}

Expression ExpressionParser::Or() {
  Expression left = And();
  while (tokens_.Accept("or")) left = Node(kOr, std::move(left), And());
  return left;
}

Expression ExpressionParser::And() {
  Expression left = Not();
  while (tokens_.Accept("and")) left = Node(kAnd, std::move(left), Not());
  return left;
}

Expression ExpressionParser::Not() {
  const Nesting nesting(depth_, kDeepestSyntax);
  return tokens_.Accept("not") ? Node(kNot, Not()) : Comparison();
}

Expression ExpressionParser::Comparison() {
  static constexpr std::string_view kSpellings[] = {"==", "!=", "<", "<=", ">", ">=", "in"};
  Expression chain = Node(kComparison, Arithmetic(0));
  while (true) {
    const bool negated = tokens_.Sees("in", 1) && tokens_.Accept("not");
    if (std::ranges::none_of(kSpellings, [&](auto word) { return tokens_.Sees(word); })) break;
    const std::string_view spelling = tokens_.Next().text;
    chain.operators.push_back(FindOperator(negated ? "not in" : spelling));
    Add(chain, Arithmetic(0));
  }
  return std::move(chain.operators.empty() ? chain.operands[0] : chain);
}

Expression ExpressionParser::Arithmetic(size_t level) {
  static const std::vector<std::vector<std::string_view>> levels = {
      {"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}};
  if (level == levels.size()) return Filtered();
  Expression left = Arithmetic(level + 1);
  while (std::ranges::any_of(levels[level], [&](auto word) { return tokens_.Sees(word); })) {
    left = Node(kBinary, std::move(left));
    left.operators = {FindOperator(tokens_.Next().text)};
    Add(left, Arithmetic(level + 1));
  }
  return left;
}

Expression ExpressionParser::Filtered() {
  Expression value = Signed();
  while (tokens_.Sees("|") || tokens_.Sees("is")) {
    value = tokens_.Next().text == "|" ? Filter(std::move(value)) : Test(std::move(value));
  }
  return value;
}

Expression ExpressionParser::Signed() {
  const Nesting nesting(depth_, kDeepestSyntax);
  if (!tokens_.Sees("-") && !tokens_.Sees("+")) return Postfixed();
  Expression sign = Constant(Value::Int(tokens_.Next().text == "-" ? -1 : 1));
  Expression product = Node(kBinary, std::move(sign), Signed());
  product.operators = {[](const Value& factor, const Value& value) {
    if (!value.is_number()) value.FailExpecting("a number");
    return FindOperator("*")(factor, value);
  }};
  return product;
}

Expression ExpressionParser::Postfixed() {
  Expression value = Primary();
  while (true) {
    if (tokens_.Sees("(")) {
      value = Call(std::move(value));
    } else if (tokens_.Accept("[")) {
      value = Subscript(std::move(value));
    } else if (!tokens_.Accept(".")) {
      return value;
    } else if (tokens_.Peek().type == Token::kInteger) {
      value = Node(kItem, std::move(value), Number());
    } else {
      value = Node(kAttribute, std::move(value));
      value.name = tokens_.ExpectName();
    }
  }
}

Expression ExpressionParser::Primary() {
  const Nesting nesting(depth_, kDeepestSyntax);
  const Token::Type type = tokens_.Peek().type;
  if (type == Token::kName) return Name();
  if (type == Token::kInteger || type == Token::kFloat) return Number();
  if (type == Token::kString) {
    // Borrow the string if possible, so that threads do not contend for a reference count.
    if (tokens_.Peek(1).type != type) return Constant(Value::Borrowed(tokens_.Next().text));
    std::string text;
    while (tokens_.Peek().type == type) text += tokens_.Next().text;
    return Constant(Value::String(std::move(text)));
  }
  if (tokens_.Accept("[")) return Collection(kList, "]");
  if (tokens_.Accept("{")) return Collection(kDict, "}");
  if (!tokens_.Accept("(")) tokens_.FailExpecting("an expression");
  Expression inner = tokens_.Sees(")") ? Node(kTuple) : Tuple();
  tokens_.Expect(")");
  return inner;
}

Expression ExpressionParser::Name() {
  Expression variable = Node(kVariable);
  const std::string_view name = variable.name = tokens_.ExpectName();
  if (name == "true" || name == "True") return Constant(Value::Bool(true));
  if (name == "false" || name == "False") return Constant(Value::Bool(false));
  if (name == "none" || name == "None") return Constant(Value::None());
  return variable;
}

Expression ExpressionParser::Number() {
  const Token& token = tokens_.Next();
  int64_t integer = 0;
  double real = 0;
  if (token.type == Token::kFloat && absl::SimpleAtod(token.text, &real)) {
    return Constant(Value::Float(real));
  }
  if (!absl::SimpleAtoi(token.text, &integer)) Unsupported("an integer of more than 64 bits");
  return Constant(Value::Int(integer));
}

bool ExpressionParser::HasMore(std::string_view closing, bool first) {
  if (!first && !tokens_.Sees(closing)) tokens_.Expect(",");
  return !tokens_.Accept(closing);
}

Expression ExpressionParser::Collection(Expression::Type type, std::string_view closing) {
  Expression collection = Node(type);
  while (HasMore(closing, collection.operands.empty())) {
    Add(collection, Conditional());
    if (type != kDict) continue;
    tokens_.Expect(":");
    Add(collection, Conditional());
  }
  return collection;
}

Expression ExpressionParser::Subscript(Expression object) {
  const auto bound = [&] {
    return tokens_.Sees(":") || tokens_.Sees("]") ? Constant(Value::None()) : Conditional();
  };
  Expression node = Node(kItem, std::move(object), bound());
  if (tokens_.Accept(":")) {
    node.type = kSlice;
    Add(node, bound());
    Add(node, tokens_.Accept(":") ? bound() : Constant(Value::None()));
  }
  tokens_.Expect("]");
  return node;
}

Expression ExpressionParser::Call(Expression callee) {
  if (callee.type != kVariable && callee.type != kAttribute) {
    Unsupported("calling the result of an expression");
  }
  callee.type = callee.type == kVariable ? kCall : kMethod;
  ReadArguments(callee);
  return callee;
}

void ExpressionParser::ReadArguments(Expression& call) {
  tokens_.Expect("(");
  for (bool first = true; HasMore(")", first); first = false) {
    if (tokens_.Sees("*")) Unsupported("unpacking arguments with \"*\"");
    if (tokens_.Sees("**")) {
      call.keywords.push_back(tokens_.Next().text);
    } else if (tokens_.Sees("=", 1) || !call.keywords.empty()) {
      call.keywords.push_back(tokens_.ExpectName());
      tokens_.Expect("=");
    }
    Add(call, Conditional());
  }
}

Expression ExpressionParser::Filter(Expression value) {
  Expression filter = Node(kFilter, std::move(value));
  filter.name = tokens_.ExpectName();
  filter.builtin = FindFilter(filter.name);
  if (tokens_.Sees("(")) ReadArguments(filter);
  return filter;
}

Expression ExpressionParser::Test(Expression value) {
  const bool negated = tokens_.Accept("not");
  Expression test = Node(kTest, std::move(value));
  test.name = tokens_.ExpectName();
  test.builtin = FindBuiltin(Tests(), test.name);
  // One argument needs no parentheses: `x is divisibleby 3`.
  const bool has_argument =
      tokens_.Peek().type == Token::kSymbol
          ? tokens_.Sees("[") || tokens_.Sees("{")
          : !tokens_.Sees("else") && !tokens_.Sees("or") && !tokens_.Sees("and");
  if (tokens_.Sees("(")) ReadArguments(test);
  if (has_argument) Add(test, Postfixed());
  return negated ? Node(kNot, std::move(test)) : std::move(test);
}

}  // namespace keel::jinja
