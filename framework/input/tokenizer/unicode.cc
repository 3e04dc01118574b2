#include "framework/input/tokenizer/unicode.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include "framework/core/base/status.h"

namespace keel {
namespace {

// Negative where `text` does not start with a valid character.
utf8proc_ssize_t ReadCharacter(std::string_view text, utf8proc_int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                          &code);
}

bool IsAscii(char byte) { return absl::ascii_isascii(byte); }
bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// The White_Space property.
bool IsSpace(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return (code >= U'\t' && code <= U'\r') || code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

std::vector<utf8proc_int32_t> Decomposed(std::string_view text) {
  std::vector<utf8proc_int32_t> codes;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    text.remove_prefix(ReadCharacter(text, code));
    std::array<utf8proc_int32_t, 8> parts{};
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(code, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    KEEL_CHECK(count > 0 && count <= std::ssize(parts));
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
  }
  return codes;
}

// utf8proc can do this too, but takes quadratic time over a long run of marks.
void OrderMarks(std::vector<utf8proc_int32_t>& codes) {
  const auto mark_class = [](int code) { return utf8proc_get_property(code)->combining_class; };
  for (auto end = codes.begin(); end != codes.end();) {
    const auto first = std::find_if(end, codes.end(), mark_class);
    end = std::find_if_not(first, codes.end(), mark_class);
    if (end - first > 1) std::ranges::stable_sort(first, end, {}, mark_class);
  }
}

}  // namespace

Character FirstCharacter(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = ReadCharacter(text, code);
  KEEL_CHECK(size > 0);
  return {.code = static_cast<char32_t>(code), .size = static_cast<size_t>(size)};
}

std::string_view WithoutLeadingSpace(std::string_view text) {
  while (!text.empty()) {
    const Character first = FirstCharacter(text);
    if (!IsSpace(first.code)) break;
    text.remove_prefix(first.size);
  }
  return text;
}

std::string_view WithoutTrailingSpace(std::string_view text) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (ContinuesCharacter(text[last])) --last;
    if (!IsSpace(FirstCharacter(text.substr(last)).code)) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string ToNfc(std::string_view text) {
  if (std::ranges::all_of(text, IsAscii)) return std::string(text);
  std::vector<utf8proc_int32_t> codes = Decomposed(text);
  OrderMarks(codes);
  const utf8proc_ssize_t count = std::ssize(codes);
  codes.push_back(0);  // Room for the NUL that follows the UTF-8, which is written in place.
  const utf8proc_ssize_t size = utf8proc_reencode(
      codes.data(), count, static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE));
  KEEL_CHECK(size >= 0);
  return {reinterpret_cast<const char*>(codes.data()), static_cast<size_t>(size)};
}

}  // namespace keel
