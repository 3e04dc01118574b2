#include "framework/data/formats/text_file.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <utf8proc.h>
#define ZLIB_CONST
#include <zlib.h>

#include "framework/base/text.h"
#include "framework/data/formats/signatures.h"

namespace keel {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

absl::Status Gunzip(const TextFile& file, OutputFile& out) {
  z_stream stream{};
  constexpr int kExpectGzipHeader = 16;
  if (inflateInit2(&stream, MAX_WBITS + kExpectGzipHeader) != Z_OK) {
    return RunError("cannot start zlib");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::string chunk(kChunkBytes, '\0');
  for (std::string_view rest = file.text;;) {
    const size_t offered = std::min(rest.size(), kChunkBytes);
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_BUF_ERROR) return Unreadable(file.path, "its gzip data is cut short");
    if (result != Z_OK && result != Z_STREAM_END) {
      return Unreadable(file.path, absl::StrCat("its gzip data is damaged: ",
                                                stream.msg != nullptr ? stream.msg : "no detail"));
    }
    KEEL_RETURN_IF_ERROR(out.Append({chunk.data(), chunk.size() - stream.avail_out}));
    rest.remove_prefix(offered - stream.avail_in);
    file.mapping.DropPages();
    if (result == Z_STREAM_END) {
      // Zeros may pad the file. Anything else is another member.
      if (rest.find_first_not_of('\0') == std::string_view::npos) return absl::OkStatus();
      inflateReset(&stream);
    }
  }
}

absl::Status ConvertUtf16(const TextFile& file, OutputFile& out) {
  const std::string_view bytes = file.text;
  if (bytes.size() % 2 != 0) return Unreadable(file.path, "its UTF-16 text is cut short");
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
      return Unreadable(file.path, absl::StrCat("its UTF-16 text is damaged at byte ", at));
    }
    std::array<utf8proc_uint8_t, 4> encoded{};
    chunk.append(reinterpret_cast<char*>(encoded.data()),
                 utf8proc_encode_char(code, encoded.data()));
    if (chunk.size() >= kChunkBytes) {
      KEEL_RETURN_IF_ERROR(out.Append(std::exchange(chunk, {})));
      file.mapping.DropPages();
    }
  }
  return out.Append(chunk);
}

// The new file loses its name before it is filled, so a process that is killed leaves nothing.
absl::Status Rewrite(TextFile& file, absl::Status (*convert)(const TextFile&, OutputFile&)) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  const fs::path scratch = folder.path() / "unpacked";
  KEEL_ASSIGN_OR_RETURN(OutputFile out, OutputFile::Create(scratch));
  const Descriptor in(open(scratch.c_str(), O_RDONLY | O_CLOEXEC));
  std::error_code ignored;
  fs::remove_all(folder.path(), ignored);
  if (absl::Status status = convert(file, out); !status.ok()) {
    if (IsInputError(status)) return status;
    return WithContext(status, absl::StrCat("unpacking ", Printable(file.path.string()),
                                            " in the temporary folder (TMPDIR)"));
  }
  KEEL_ASSIGN_OR_RETURN(file.mapping, MappedFile::Open(absl::StrCat("/proc/self/fd/", in.get())));
  file.text = file.mapping.bytes();
  return absl::OkStatus();
}

// Searches a little at a time, so that a file with only CR is not searched to its end for an LF.
size_t FindLineEnd(std::string_view text) {
  constexpr size_t kStep = 1024;
  for (size_t start = 0; start < text.size(); start += kStep) {
    const std::string_view part = text.substr(start, kStep);
    const size_t lf = part.find('\n');
    const size_t end = std::min(lf, part.substr(0, lf).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return text.size();
}

}  // namespace

absl::StatusOr<TextFile> TextFile::Open(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile mapping, MappedFile::Open(path));
  TextFile file = {.path = path, .mapping = mapping, .text = mapping.bytes()};
  if (file.text.starts_with(kGzipSignature)) KEEL_RETURN_IF_ERROR(Rewrite(file, Gunzip));
  KEEL_RETURN_IF_ERROR(RefuseForeignFile(file.text, path));
  if (file.text.starts_with(kGzipSignature)) return Unreadable(path, "it is gzipped twice");
  if (file.text.starts_with(kParquetSignature)) {
    return Unreadable(path, "it holds Parquet, not text; Parquet is read only as it was written");
  }
  if (file.text.starts_with(kLittleEndianMark) || file.text.starts_with(kBigEndianMark)) {
    KEEL_RETURN_IF_ERROR(Rewrite(file, ConvertUtf16));
  }
  KEEL_ASSIGN_OR_RETURN(file.text, AsUtf8Text(file.text, path));
  return file;
}

std::string TextFile::PlaceOf(std::string_view part) const {
  int64_t line = 1;
  for (std::string_view above(text.begin(), part.begin()); !above.empty();) {
    const size_t size = above.size();
    if (TakeLine(above).size() < size) ++line;
  }
  return absl::StrCat(Printable(path.string()), ":", line);
}

std::string_view TakeLine(std::string_view& rest) {
  const std::string_view line = rest.substr(0, FindLineEnd(rest));
  rest.remove_prefix(line.size());
  if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  return line;
}

bool IsBlank(std::string_view text) { return absl::StripLeadingAsciiWhitespace(text).empty(); }

absl::StatusOr<std::string> CleanText(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (size_t at = 0; at < text.size();) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length =
        bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, text.size() - at, &code);
    if (length < 0) {
      constexpr size_t kShown = 20;
      return InputError("the text is not UTF-8 at ", Quoted(text.substr(at, kShown)),
                        "; it may be Windows-1252 or another code page. Save the file as UTF-8");
    }
    at += length;
  }
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace keel
