#include "framework/input/jinja/printing.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"
#include "framework/input/jinja/operators.h"
#include "framework/input/jinja/unicode.h"

namespace keel::jinja {
namespace {

std::string FloatRepr(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number < 0 ? "-inf" : "inf";
  const bool fixed = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> digits{};
  std::string text(digits.begin(), std::to_chars(digits.begin(), digits.end(), number, format).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  return text;
}

std::string HexEscape(std::string_view prefix, uint32_t code, absl::PadSpec digits) {
  return absl::StrCat(prefix, absl::Hex(code, digits));
}

std::string StringRepr(std::string_view text) {
  const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
  const std::string_view quote = has('\'') && !has('"') ? "\"" : "'";
  std::string out(quote);
  for (const std::string_view character : Characters(text)) {
    const char32_t code = CodePoint(character);
    if (character == quote || code == '\\') out += '\\';
    if (IsPrintable(code)) {
      out += character;
    } else if (const size_t at = std::u32string_view(U"\n\r\t").find(code); at < 3) {
      out += {'\\', "nrt"[at]};
    } else {
      out += code < 0x100     ? HexEscape("\\x", code, absl::kZeroPad2)
             : code < 0x10000 ? HexEscape("\\u", code, absl::kZeroPad4)
                              : HexEscape("\\U", code, absl::kZeroPad8);
    }
  }
  return out += quote;
}

void PrintRepr(const Value& value, std::string& out) {
  if (value.is_markup()) Unsupported("printing the result of \"safe\" inside a list or dict");
  if (value.is(Kind::kString)) return Append(out, StringRepr(value.text()));
  if (value.is(Kind::kUndefined)) return Append(out, "Undefined");
  Print(value, out);
}

void PrintItems(std::string_view open, const Items& items, std::string_view close,
                std::string& out) {
  Append(out, open);
  for (const Value& item : items) {
    if (&item != &items.front()) Append(out, ", ");
    PrintRepr(item, out);
  }
  Append(out, close);
}

void PrintEntries(const Entries& entries, std::string& out) {
  Append(out, "{");
  for (const auto& entry : entries) {
    if (&entry != &entries.front()) Append(out, ", ");
    PrintRepr(entry.first, out);
    Append(out, ": ");
    PrintRepr(entry.second, out);
  }
  Append(out, "}");
}

class JsonWriter {
 public:
  JsonWriter(const JsonStyle& style, std::string& out) : style_(style), out_(out) {}

  void Write(const Value& value) {
    if (value.is(Kind::kString)) {
      WriteString(value.text());
    } else if (value.is(Kind::kList) || value.is(Kind::kTuple)) {
      WriteEach("[", value.items(), "]", [&](const Value& item) { Write(item); });
    } else if (value.is(Kind::kDict)) {
      WriteDict(value.entries());
    } else {
      Append(out_, Scalar(value));
    }
  }

 private:
  static std::string Scalar(const Value& value) {
    if (value.is(Kind::kNone)) return "null";
    if (value.is(Kind::kBool)) return value.IsTrue() ? "true" : "false";
    if (value.is(Kind::kInt)) return absl::StrCat(value.integer());
    if (!value.is(Kind::kFloat)) value.FailExpecting("a value that JSON can hold");
    if (std::isnan(value.number())) return "NaN";
    if (std::isinf(value.number())) return value.number() < 0 ? "-Infinity" : "Infinity";
    return FloatRepr(value.number());
  }

  static std::string Escape(char32_t code) {
    if (const size_t at = std::u32string_view(U"\"\\\n\r\t\b\f").find(code); at < 7) {
      return {'\\', "\"\\nrtbf"[at]};
    }
    if (code < 0x10000) return HexEscape("\\u", code, absl::kZeroPad4);
    return Escape(0xd800 + ((code - 0x10000) >> 10)) + Escape(0xdc00 + (code & 0x3ff));
  }

  void WriteString(std::string_view text) {
    const auto needs_escape = [&](unsigned char c) {
      return c < ' ' || c == '"' || c == '\\' || (style_.ensure_ascii && c > '~');
    };
    Append(out_, "\"");
    while (true) {
      const size_t plain = std::ranges::find_if(text, needs_escape) - text.begin();
      Append(out_, text.substr(0, plain));
      text.remove_prefix(plain);
      if (text.empty()) break;
      const std::string_view character = FirstCharacter(text);
      Append(out_, Escape(CodePoint(character)));
      text.remove_prefix(character.size());
    }
    Append(out_, "\"");
  }

  void WriteDict(Entries entries) {
    if (style_.sort_keys) std::ranges::stable_sort(entries, Less, &Entries::value_type::first);
    WriteEach("{", entries, "}", [&](const auto& entry) {
      entry.first.is(Kind::kString) ? WriteString(entry.first.text())
                                    : WriteString(Scalar(entry.first));
      Append(out_, style_.after_key);
      Write(entry.second);
    });
  }

  template <typename Parts, typename WritePart>
  void WriteEach(std::string_view open, const Parts& parts, std::string_view close,
                 const WritePart& write) {
    Append(out_, open);
    ++level_;
    for (const auto& part : parts) {
      if (&part != &parts.front()) Append(out_, style_.after_item);
      BreakLine();
      write(part);
    }
    --level_;
    if (!parts.empty()) BreakLine();
    Append(out_, close);
  }

  void BreakLine() {
    if (!style_.indent) return;
    const std::string_view indent = *style_.indent;
    Append(out_, "\n");
    for (int i = 0; i < level_; ++i) Append(out_, indent);
  }

  const JsonStyle& style_;
  std::string& out_;
  int level_ = 0;
};

}  // namespace

void Print(const Value& value, std::string& out) {
  switch (value.kind()) {
    case Kind::kUndefined:
      return;
    case Kind::kNone:
      return Append(out, "None");
    case Kind::kBool:
      return Append(out, value.IsTrue() ? "True" : "False");
    case Kind::kInt:
      return Append(out, absl::StrCat(value.integer()));
    case Kind::kFloat:
      return Append(out, FloatRepr(value.number()));
    case Kind::kString:
      return Append(out, value.text());
    case Kind::kList:
      return PrintItems("[", value.items(), "]", out);
    case Kind::kTuple:
      return PrintItems("(", value.items(), value.Length() == 1 ? ",)" : ")", out);
    case Kind::kDict:
      return PrintEntries(value.entries(), out);
    default:
      Unsupported("printing ", value.Description());
  }
}

Value ToString(const Value& value) {
  if (value.is(Kind::kString)) return value;
  std::string text;
  Print(value, text);
  return Value::String(std::move(text));
}

std::string ToJson(const Value& value, const JsonStyle& style) {
  std::string json;
  JsonWriter(style, json).Write(value);
  return json;
}

}  // namespace keel::jinja
