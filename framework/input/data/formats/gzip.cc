#include "framework/input/data/formats/gzip.h"

#include <algorithm>
#include <memory>

#define ZLIB_CONST
#include <zlib.h>

#include "framework/input/data/formats/signatures.h"

namespace keel {

absl::Status Gunzip(const fs::path& path, const MappedFile& input, OutputFile& out) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  z_stream stream{};
  constexpr int kExpectGzipHeader = 16;
  if (inflateInit2(&stream, MAX_WBITS + kExpectGzipHeader) != Z_OK) {
    return RunError("cannot start zlib");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::string chunk(kChunkBytes, '\0');
  for (std::string_view rest = input.bytes();;) {
    const size_t offered = std::min(rest.size(), kChunkBytes);
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_BUF_ERROR) return Unreadable(path, "its gzip data is cut short");
    if (result != Z_OK && result != Z_STREAM_END) {
      return Unreadable(path, absl::StrCat("its gzip data is damaged: ",
                                           stream.msg != nullptr ? stream.msg : "no detail"));
    }
    KEEL_RETURN_IF_ERROR(out.Append({chunk.data(), chunk.size() - stream.avail_out}));
    rest.remove_prefix(offered - stream.avail_in);
    input.DropPages();
    if (result == Z_STREAM_END) {
      // Zeros may pad the file. Anything else is another member.
      if (rest.find_first_not_of('\0') == std::string_view::npos) return absl::OkStatus();
      inflateReset(&stream);
    }
  }
}

}  // namespace keel
