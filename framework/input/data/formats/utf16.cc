#include "framework/input/data/formats/utf16.h"

#include <array>
#include <utility>

#include <utf8proc.h>

#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

}  // namespace

bool StartsWithUtf16Mark(std::string_view bytes) {
  return bytes.starts_with(kLittleEndianMark) || bytes.starts_with(kBigEndianMark);
}

absl::Status ConvertUtf16(const fs::path& path, const MappedFile& input, OutputFile& out) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  const std::string_view bytes = input.bytes();
  if (bytes.size() % 2 != 0) return Unreadable(path, "its UTF-16 text is cut short");
  const size_t high = bytes.starts_with(kBigEndianMark) ? 0 : 1;
  const auto unit_at = [&](size_t at) {
    return static_cast<uint8_t>(bytes[at + high]) << 8 | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  std::string chunk;
  for (size_t at = kBigEndianMark.size(); at < bytes.size(); at += 2) {
    int32_t code = unit_at(at);
    if ((code & 0xFC00) == 0xD800 && at + 2 < bytes.size() &&
        (unit_at(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    }
    if (!utf8proc_codepoint_valid(code)) {
      return Unreadable(path, absl::StrCat("its UTF-16 text is damaged at byte ", at));
    }
    std::array<utf8proc_uint8_t, 4> encoded{};
    chunk.append(reinterpret_cast<char*>(encoded.data()),
                 utf8proc_encode_char(code, encoded.data()));
    if (chunk.size() >= kChunkBytes) {
      KEEL_RETURN_IF_ERROR(out.Append(std::exchange(chunk, {})));
      input.DropPages();
    }
  }
  return out.Append(chunk);
}

}  // namespace keel
