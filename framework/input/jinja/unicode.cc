#include "framework/input/jinja/unicode.h"

#include <algorithm>
#include <array>

#include <utf8proc.h>

#include "framework/input/jinja/bounds.h"
#include "framework/input/jinja/error.h"

namespace keel::jinja {
namespace {

constexpr char32_t kReplacement = U'\uFFFD';

bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

bool IsCased(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

bool IsCaseIgnorable(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK ||
         std::u32string_view(U"'.:·‘’").find(code) != std::u32string_view::npos;
}

template <typename Iterator>
bool LeadsToCased(const Iterator& begin, const Iterator& end) {
  const Iterator found = std::find_if_not(
      begin, end, [](std::string_view c) { return IsCaseIgnorable(CodePoint(c)); });
  return found != end && IsCased(CodePoint(*found));
}

// Returns the letters that a character expands to before upper-casing, such as "ss" for "ß". Most
// characters expand to themselves.
std::u32string Letters(char32_t code) {
  std::array<utf8proc_int32_t, 4> folded{};
  const utf8proc_ssize_t count =
      utf8proc_decompose_char(code, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
  if (count < 2 || utf8proc_category(code) == UTF8PROC_CATEGORY_LU) return {code};
  return {folded.begin(), folded.begin() + count};
}

}  // namespace

std::string_view FirstCharacter(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && IsContinuation(text[size])) ++size;
  return text.substr(0, size);
}

std::string_view LastCharacter(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && IsContinuation(text[start])) --start;
  return text.substr(start);
}

std::vector<std::string_view> Characters(std::string_view text) {
  Charge(text.size());
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size())) {
    characters.push_back(FirstCharacter(text));
  }
  return characters;
}

size_t CountCharacters(std::string_view text) {
  ChargeForText(text.size());
  return text.size() - std::ranges::count_if(text, IsContinuation);
}

char32_t CodePoint(std::string_view character) {
  utf8proc_int32_t code = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(character.data());
  return utf8proc_iterate(bytes, character.size(), &code) == std::ssize(character) ? code
                                                                                   : kReplacement;
}

std::string Utf8(char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data())};
}

bool IsSpace(std::string_view character) {
  const utf8proc_property_t& property = *utf8proc_get_property(CodePoint(character));
  return property.category == UTF8PROC_CATEGORY_ZS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_B ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_S;
}

bool IsPrintable(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  // Separators and controls are the last categories.
  return code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

std::string_view WithoutLeadingSpace(std::string_view text) {
  while (!text.empty() && IsSpace(FirstCharacter(text))) {
    text.remove_prefix(FirstCharacter(text).size());
  }
  return text;
}

std::string_view WithoutTrailingSpace(std::string_view text) {
  while (!text.empty() && IsSpace(LastCharacter(text))) {
    text.remove_suffix(LastCharacter(text).size());
  }
  return text;
}

std::string Upper(std::string_view text) {
  std::string upper;
  for (const std::string_view character : Characters(text)) {
    const char32_t code = CodePoint(character);
    if (code == kReplacement) {
      upper += character;
    } else {
      for (const char32_t letter : Letters(code)) upper += Utf8(utf8proc_toupper(letter));
    }
  }
  return upper;
}

std::string Lower(std::string_view text) {
  const std::vector<std::string_view> all = Characters(text);
  std::string lower;
  for (auto at = all.begin(); at != all.end(); ++at) {
    const char32_t code = CodePoint(*at);
    if (code == kReplacement) {
      lower += *at;
    } else if (code == U'İ') {
      lower += "i\u0307";
    } else if (code == U'Σ' && LeadsToCased(std::reverse_iterator(at), all.rend()) &&
               !LeadsToCased(at + 1, all.end())) {
      lower += "ς";
    } else {
      lower += Utf8(utf8proc_tolower(code));
    }
  }
  return lower;
}

std::string Capitalized(std::string_view text) {
  if (text.empty()) return "";
  const std::string_view first = FirstCharacter(text);
  const char32_t code = CodePoint(first);
  if (code == kReplacement) return Lower(text);
  if (Letters(code).size() > 1) Unsupported("capitalizing \"", first, "\"");
  return Utf8(utf8proc_totitle(code)) + Lower(text).substr(Lower(first).size());
}

}  // namespace keel::jinja
