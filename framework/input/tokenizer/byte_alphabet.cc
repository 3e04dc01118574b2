#include "framework/input/tokenizer/byte_alphabet.h"

#include <array>

#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

constexpr bool IsVisibleInLatin1(int byte) {
  return (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
}

// A visible byte spells itself. The other 68 take the code points from 256 up, in order.
constexpr auto kByteOfCharacter = [] {
  std::array<std::optional<char>, 256 + 68> bytes{};
  int spare = 256;
  for (int byte = 0; byte < 256; ++byte) {
    bytes[IsVisibleInLatin1(byte) ? byte : spare++] = std::optional(static_cast<char>(byte));
  }
  return bytes;
}();

}  // namespace

std::optional<std::string> SpeltBytes(std::string_view spelling) {
  std::string bytes;
  while (!spelling.empty()) {
    const auto [code, size] = FirstCharacter(spelling);
    if (code >= kByteOfCharacter.size()) return std::nullopt;
    const std::optional<char> byte = kByteOfCharacter[code];
    if (!byte) return std::nullopt;
    bytes += *byte;
    spelling.remove_prefix(size);
  }
  return bytes;
}

std::optional<uint8_t> FallbackByte(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) {
    return std::nullopt;
  }
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const size_t high = kDigits.find(spelling[3]);
  const size_t low = kDigits.find(spelling[4]);
  if (high == std::string_view::npos || low == std::string_view::npos) return std::nullopt;
  return static_cast<uint8_t>(16 * high + low);
}

}  // namespace keel
