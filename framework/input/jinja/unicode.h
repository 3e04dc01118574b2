// Operations on UTF-8 text that match Python's str. Invalid UTF-8 passes through unchanged.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace keel::jinja {

// For these two, `text` must not be empty.
std::string_view FirstCharacter(std::string_view text);
std::string_view LastCharacter(std::string_view text);

std::vector<std::string_view> Characters(std::string_view text);
size_t CountCharacters(std::string_view text);

char32_t CodePoint(std::string_view character);
std::string Utf8(char32_t code);

bool IsSpace(std::string_view character);
bool IsPrintable(char32_t code);

std::string_view WithoutLeadingSpace(std::string_view text);
std::string_view WithoutTrailingSpace(std::string_view text);

std::string Upper(std::string_view text);
std::string Lower(std::string_view text);
std::string Capitalized(std::string_view text);

}  // namespace keel::jinja
