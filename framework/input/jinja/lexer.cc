#include "framework/input/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "framework/input/jinja/error.h"
#include "framework/input/jinja/unicode.h"

namespace keel::jinja {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  std::vector<Token> Run() && {
    while (ReadText()) {
      const char kind = rest_[1];
      Skip(At(2) == '-' || At(2) == '+' ? 3 : 2);
      if (kind == '#') {
        SkipComment();
      } else {
        kind == '%' ? ReadTag("{%", "%}") : ReadTag("{{", "}}");
      }
    }
    Emit(Token::kEnd, "");
    return std::move(tokens_);
  }

 private:
  char At(size_t index) const { return index < rest_.size() ? rest_[index] : '\0'; }
  void Emit(Token::Type type, std::string_view text) {
    tokens_.push_back({type, std::string(text), line_});
  }
  void Skip(size_t size) {
    line_ += std::ranges::count(rest_.substr(0, size), '\n');
    rest_.remove_prefix(size);
  }
  void SkipSpace() { Skip(rest_.size() - WithoutLeadingSpace(rest_).size()); }
  void Take(Token::Type type, size_t size) {
    Emit(type, rest_.substr(0, size));
    Skip(size);
  }

  // Reads the text up to the next tag, and returns whether there is such a tag.
  bool ReadText() {
    size_t tag = rest_.find('{');
    while (tag != std::string_view::npos && At(tag + 1) != '{' && At(tag + 1) != '%' &&
           At(tag + 1) != '#') {
      tag = rest_.find('{', tag + 1);
    }
    std::string_view text = rest_.substr(0, tag);
    if (tag != std::string_view::npos && At(tag + 2) == '-') {
      text = WithoutTrailingSpace(text);
    } else if (tag != std::string_view::npos && At(tag + 1) != '{' && At(tag + 2) != '+') {
      text = WithoutIndentation(text);
    }
    if (!text.empty()) Emit(Token::kText, text);
    Skip(std::min(tag, rest_.size()));
    return tag != std::string_view::npos;
  }

  std::string_view WithoutIndentation(std::string_view text) const {
    const size_t last_line = text.rfind('\n') + 1;
    const size_t read = source_.size() - rest_.size();
    const bool starts_line = last_line > 0 || read == 0 || source_[read - 1] == '\n';
    const bool blank = WithoutLeadingSpace(text.substr(last_line)).empty();
    return starts_line && blank ? text.substr(0, last_line) : text;
  }

  void SkipComment() {
    const size_t end = rest_.find("#}");
    if (end == std::string_view::npos) FailAt(line_, "a comment has no end");
    Skip(end > 0 && (At(end - 1) == '-' || At(end - 1) == '+') ? end - 1 : end);
    SkipClosing("#}");
  }

  // If `closing` is next, skips it and any whitespace that it trims, and returns true.
  bool SkipClosing(std::string_view closing) {
    const bool is_block = closing != "}}";
    const char sign = At(0) == '-' || (is_block && At(0) == '+') ? At(0) : '\0';
    const size_t start = sign == '\0' ? 0 : 1;
    if (!rest_.substr(start).starts_with(closing)) return false;
    Skip(start + closing.size());
    if (sign == '-') SkipSpace();
    if (sign == '\0' && is_block && At(0) == '\n') Skip(1);
    return true;
  }

  void ReadTag(std::string_view opening, std::string_view closing) {
    const int first_line = line_;
    Emit(Token::kSymbol, opening);
    int open_braces = 0;
    while (true) {
      SkipSpace();
      if (rest_.empty()) FailAt(first_line, "\"", opening, "\" has no \"", closing, "\"");
      const int line = line_;
      if (open_braces <= 0 && SkipClosing(closing)) {
        tokens_.push_back({Token::kSymbol, std::string(closing), line});
        return;
      }
      open_braces += (At(0) == '{') - (At(0) == '}');
      ReadToken();
    }
  }

  void ReadToken() {
    if (At(0) == '"' || At(0) == '\'') return ReadString();
    if (absl::ascii_isdigit(At(0))) return ReadNumber();
    size_t size = 0;
    while (absl::ascii_isalnum(At(size)) || At(size) == '_') ++size;
    if (size > 0) return Take(Token::kName, size);
    for (const std::string_view symbol : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (rest_.starts_with(symbol)) return Take(Token::kSymbol, 2);
    }
    if (std::string_view("+-*/%~<>=()[]{}.,:|").find(At(0)) == std::string_view::npos) {
      FailAt(line_, "unexpected character \"", FirstCharacter(rest_), "\"");
    }
    Take(Token::kSymbol, 1);
  }

  size_t AfterDigits(size_t at) const {
    while (absl::ascii_isdigit(At(at)) || (At(at) == '_' && absl::ascii_isdigit(At(at + 1)))) ++at;
    return at;
  }

  void ReadNumber() {
    const size_t digits = AfterDigits(0);
    size_t size = digits;
    // "rows.0.1" has two indices.
    if (tokens_.back().type != Token::kSymbol || tokens_.back().text != ".") {
      if (At(size) == '.' && absl::ascii_isdigit(At(size + 1))) size = AfterDigits(size + 1);
      const size_t exponent = size + (At(size + 1) == '-' || At(size + 1) == '+' ? 2 : 1);
      if (absl::ascii_tolower(At(size)) == 'e' && absl::ascii_isdigit(At(exponent))) {
        size = AfterDigits(exponent);
      }
    }
    Take(size == digits ? Token::kInteger : Token::kFloat, size);
    std::erase(tokens_.back().text, '_');
  }

  void ReadString() {
    const char quote = At(0);
    Token token{Token::kString, "", line_};
    for (Skip(1); At(0) != quote;) {
      if (rest_.size() < 2) FailAt(token.line, "a string has no end");
      const char c = At(0);
      Skip(1);
      c == '\\' ? token.text += ReadEscape() : token.text += c;
    }
    Skip(1);
    tokens_.push_back(std::move(token));
  }

  // Reads an escape sequence whose backslash has already been consumed.
  std::string ReadEscape() {
    const char c = At(0);
    if (c >= '0' && c <= '7') return ReadCodePoint(8, 1, 3);
    Skip(1);
    if (const size_t at = std::string_view("ntrabfv\\'\"").find(c); at != std::string_view::npos) {
      return {"\n\t\r\a\b\f\v\\'\""[at]};
    }
    if (c == '\n') return "";
    if (c == 'x') return ReadCodePoint(16, 2, 2);
    if (c == 'u') return ReadCodePoint(16, 4, 4);
    if (c == 'U') return ReadCodePoint(16, 8, 8);
    if (c == 'N') FailAt(line_, "the escape \\N is not supported");
    if (!absl::ascii_isascii(c)) FailAt(line_, "escaping a non-ASCII character is not supported");
    return {'\\', c};
  }

  std::string ReadCodePoint(int base, size_t fewest_digits, size_t most_digits) {
    const std::string_view digits = rest_.substr(0, most_digits);
    uint32_t code = 0;
    const char* start = digits.data();
    const size_t size = std::from_chars(start, start + digits.size(), code, base).ptr - start;
    if (size < fewest_digits || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
      FailAt(line_, "an escape in a string names no character");
    }
    Skip(size);
    return Utf8(code);
  }

  std::string_view source_;
  std::string_view rest_;
  int line_ = 1;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view source) {
  std::string text = absl::StrReplaceAll(source, {{"\r\n", "\n"}});
  std::ranges::replace(text, '\r', '\n');
  if (text.ends_with('\n')) text.pop_back();
  return Lexer(text).Run();
}

}  // namespace keel::jinja
