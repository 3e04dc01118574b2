#include "framework/input/jinja/parser.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/expression_parser.h"
#include "framework/input/jinja/token_reader.h"

namespace keel::jinja {
namespace {

bool IsTarget(const Expression& target) {
  if (target.type == Expression::kTuple) return std::ranges::all_of(target.operands, IsTarget);
  const bool is_attribute = target.type == Expression::kAttribute;
  return (is_attribute ? target.operands[0] : target).type == Expression::kVariable;
}

class Parser {
 public:
  explicit Parser(std::span<const Token> tokens) : tokens_(tokens), expressions_(tokens_) {}

  Block Run() {
    try {
      Block block;
      while (tokens_.Peek().type != Token::kEnd) block.push_back(Next());
      return block;
    } catch (const Error& error) {
      FailAt(tokens_.line(), error.message);
    }
  }

 private:
  // Reads from the "%}" of one tag to just before the name of a tag among `ends`.
  Block Body(std::initializer_list<std::string_view> ends) {
    const Nesting nesting(depth_, kDeepestSyntax);
    const int first_line = tokens_.line();
    tokens_.Accept(":");
    tokens_.Expect("%}");
    Block block;
    while (!tokens_.Sees("{%") ||
           std::ranges::none_of(ends, [&](auto end) { return tokens_.Sees(end, 1); })) {
      if (tokens_.Peek().type == Token::kEnd) {
        Fail("the tag on line ", first_line, " has no \"", *ends.begin(), "\"");
      }
      block.push_back(Next());
    }
    tokens_.Next();
    return block;
  }

  Block BodyThrough(std::string_view end) {
    Block block = Body({end});
    tokens_.Next();
    return block;
  }

  // Parses a body that Jinja compiles to a function, so `break` and `continue` in it cannot refer
  // to an enclosing loop.
  Block FunctionBody(std::string_view end) {
    const int loops = std::exchange(loops_, 0);
    Block block = BodyThrough(end);
    loops_ = loops;
    return block;
  }

  Statement Next() {
    if (tokens_.Peek().type == Token::kText) return {.name = tokens_.Next().text};
    const bool is_output = tokens_.Next().text == "{{";
    Statement statement =
        is_output ? Statement{.type = Statement::kOutput, .value = expressions_.Tuple()} : Tag();
    tokens_.Expect(is_output ? "}}" : "%}");
    return statement;
  }

  Statement Tag() {
    const std::string_view name = tokens_.ExpectName();
    if (name == "if") return If();
    if (name == "for") return For();
    if (name == "set") return Set();
    if (name == "macro") return Macro();
    if (name == "filter")
      return Capture(Statement::kFilter, expressions_.Filter(Captured()), "endfilter");
    if (name == "generation") {
      return {.type = Statement::kScope, .body = FunctionBody("endgeneration")};
    }
    if (name == "break" || name == "continue") {
      if (loops_ == 0) Fail("\"", name, "\" is outside a loop");
      return {.type = name == "break" ? Statement::kBreak : Statement::kContinue};
    }
    if (name.starts_with("end") || name == "else" || name == "elif") {
      Fail("\"", name, "\" is out of place");
    }
    Unsupported("the tag \"", name, "\"");
  }

  Statement If() {
    Statement statement{.type = Statement::kIf};
    do {
      statement.body.push_back({.type = Statement::kBranch,
                                .value = expressions_.Tuple(&ExpressionParser::Or),
                                .body = Body({"endif", "elif", "else"})});
    } while (tokens_.Accept("elif"));
    if (tokens_.Next().text == "else") {
      statement.body.push_back({.type = Statement::kBranch,
                                .value = expressions_.Constant(Value::Bool(true)),
                                .body = BodyThrough("endif")});
    }
    return statement;
  }

  Statement For() {
    Statement loop{.type = Statement::kFor, .target = Target()};
    tokens_.Expect("in");
    loop.value = expressions_.Tuple(&ExpressionParser::Or);
    if (tokens_.Accept("if")) loop.condition = expressions_.Conditional();
    if (tokens_.Sees("recursive")) Unsupported("a recursive loop");
    ++loops_;
    loop.body = Body({"endfor", "else"});
    --loops_;
    if (tokens_.Next().text == "else") loop.otherwise = BodyThrough("endfor");
    return loop;
  }

  Statement Set() {
    Expression target = Target();
    Statement statement = tokens_.Accept("=")
                              ? Statement{.type = Statement::kSet, .value = expressions_.Tuple()}
                              : Capture(Statement::kCapture, Captured(), "endset");
    statement.target = std::move(target);
    return statement;
  }

  Expression Captured() const { return {.type = Expression::kCaptured, .line = tokens_.line()}; }

  Statement Capture(Statement::Type type, Expression value, std::string_view end) {
    while (tokens_.Accept("|")) value = expressions_.Filter(std::move(value));
    return {.type = type, .value = std::move(value), .body = BodyThrough(end)};
  }

  Statement Macro() {
    Statement macro{.type = Statement::kMacro, .name = tokens_.ExpectName()};
    tokens_.Expect("(");
    while (!tokens_.Accept(")")) {
      if (!macro.parameters.empty()) tokens_.Expect(",");
      const std::string_view name = tokens_.ExpectName();
      macro.parameters.push_back(
          {name, tokens_.Accept("=")
                     ? expressions_.Conditional()
                     : expressions_.Constant(Value::Undefined(Value::Borrowed(name)))});
    }
    macro.body = FunctionBody("endmacro");
    return macro;
  }

  Expression Target() {
    Expression target = expressions_.Tuple(&ExpressionParser::Postfixed);
    if (!IsTarget(target)) Fail("only a variable or a namespace's attribute can be assigned to");
    return target;
  }

  TokenReader tokens_;
  ExpressionParser expressions_;
  int depth_ = 0;
  int loops_ = 0;  // The number of loops that enclose the current position.
};

}  // namespace

Block Parse(std::span<const Token> tokens) { return Parser(tokens).Run(); }

}  // namespace keel::jinja
