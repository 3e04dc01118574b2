#include "framework/core/base/encoding.h"

#include <cstring>
#include <string>

#include <simdutf.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

simdutf::encoding_type MarkedEncoding(std::string_view bytes) {
  return simdutf::BOM::check_bom(bytes.data(), bytes.size());
}

absl::Status NotText(const fs::path& path, std::string_view reason) {
  return InputError("cannot read ", Printable(path.string()), ": ", reason);
}

absl::Status DecodeUtf16(std::string_view bytes, const fs::path& path, ByteSink sink) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  if (bytes.size() % sizeof(char16_t) != 0) return NotText(path, "its UTF-16 text is cut short");
  const simdutf::encoding_type encoding = MarkedEncoding(bytes);
  std::u16string units;
  std::string text;
  for (size_t at = simdutf::BOM::bom_byte_size(encoding); at < bytes.size();) {
    const std::string_view piece = bytes.substr(at, kPieceBytes);
    units.resize(piece.size() / sizeof(char16_t));
    std::memcpy(units.data(), piece.data(), piece.size());
    if (encoding == simdutf::UTF16_BE) {
      simdutf::change_endianness_utf16(units.data(), units.size(), units.data());
    }
    // A surrogate pair that the piece would cut in two is left for the next piece.
    if (at + piece.size() < bytes.size()) {
      units.resize(simdutf::trim_partial_utf16le(units.data(), units.size()));
    }
    text.resize(3 * units.size());
    const simdutf::result converted =
        simdutf::convert_utf16le_to_utf8_with_errors(units.data(), units.size(), text.data());
    if (converted.error != simdutf::SUCCESS) {
      return NotText(path, absl::StrCat("its UTF-16 text is damaged at byte ",
                                        at + converted.count * sizeof(char16_t)));
    }
    KEEL_RETURN_IF_ERROR(sink({text.data(), converted.count}));
    at += units.size() * sizeof(char16_t);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DecodeText(std::string_view bytes, const fs::path& path, ByteSink sink) {
  switch (MarkedEncoding(bytes)) {
    case simdutf::UTF16_LE:
    case simdutf::UTF16_BE:
      return DecodeUtf16(bytes, path, sink);
    case simdutf::UTF32_LE:
    case simdutf::UTF32_BE:
      return NotText(path, "it is UTF-32; save it as UTF-8");
    default:
      KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsUtf8Text(bytes, path));
      return sink(text);
  }
}

bool NeedsDecoding(std::string_view bytes) {
  const simdutf::encoding_type encoding = MarkedEncoding(bytes);
  return encoding != simdutf::unspecified && encoding != simdutf::UTF8;
}

std::optional<size_t> FindBrokenUtf8(std::string_view text) {
  const simdutf::result checked = simdutf::validate_utf8_with_errors(text.data(), text.size());
  if (checked.error == simdutf::SUCCESS) return std::nullopt;
  return checked.count;
}

// files.h declares the next two, because plugins use them and only that header is installed.

absl::StatusOr<std::string_view> AsUtf8Text(std::string_view bytes, const fs::path& path) {
  if (NeedsDecoding(bytes) || bytes.substr(0, 2).find('\0') != std::string_view::npos) {
    return NotText(path, "it is UTF-16 or binary; save it as UTF-8 text");
  }
  return bytes.substr(simdutf::BOM::bom_byte_size(MarkedEncoding(bytes)));
}

absl::StatusOr<std::string> ReadTextFile(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  std::string text;
  KEEL_RETURN_IF_ERROR(DecodeText(bytes, path, [&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  }));
  return text;
}

}  // namespace keel
