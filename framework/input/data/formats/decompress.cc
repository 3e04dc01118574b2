// This calls zlib and libzstd themselves. libarchive would read both formats through one interface,
// but it skips gzip's checksum, so a damaged file would be trained on.
#include "framework/input/data/formats/decompress.h"

#include <memory>
#include <span>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

constexpr size_t kDecompressedPieceBytes = size_t{1} << 20;

// What one call of a library achieved.
struct Decompressed {
  size_t read = 0;
  size_t written = 0;
  bool member_ended = false;
  const char* damage = nullptr;  // The library's error message, if there is one.
};

class GzipStream {
 public:
  static constexpr std::string_view kName = "gzip";
  static bool Starts(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

  GzipStream() {
    constexpr int kExpectGzipHeader = 16;
    KEEL_CHECK(inflateInit2(&stream_, MAX_WBITS + kExpectGzipHeader) == Z_OK);
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { inflateEnd(&stream_); }

  Decompressed Advance(std::string_view in, std::span<char> out) {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result < 0 && result != Z_BUF_ERROR) {
      return {.damage = stream_.msg != nullptr ? stream_.msg : zError(result)};
    }
    if (result == Z_STREAM_END) inflateReset(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, result == Z_STREAM_END};
  }

 private:
  z_stream stream_{};
};

class ZstdStream {
 public:
  static constexpr std::string_view kName = "zstd";
  // pzstd's files start with a skippable frame, which has a signature of its own.
  static bool Starts(std::string_view bytes) {
    return bytes.starts_with("\x28\xB5\x2F\xFD") || bytes.starts_with("\x50\x2A\x4D\x18");
  }

  ZstdStream() {
    KEEL_CHECK(stream_ != nullptr);
    // Large public corpora are written with `zstd --long=31`, which the default limit refuses.
    constexpr int kLargestWindowLog = 31;
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
  }

  Decompressed Advance(std::string_view in, std::span<char> out) {
    ZSTD_inBuffer input = {in.data(), in.size(), 0};
    ZSTD_outBuffer output = {out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(stream_.get(), &output, &input);
    if (ZSTD_isError(result) != 0) return {.damage = ZSTD_getErrorName(result)};
    return {input.pos, output.pos, result == 0};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

template <typename Stream>
absl::Status DecompressWith(std::string_view rest, const fs::path& path, ByteSink sink) {
  Stream stream;
  std::string piece(kDecompressedPieceBytes, '\0');
  while (true) {
    const Decompressed done = stream.Advance(rest.substr(0, piece.size()), piece);
    if (done.damage != nullptr) {
      return Unreadable(path,
                        absl::StrCat("its ", Stream::kName, " data is damaged: ", done.damage));
    }
    KEEL_RETURN_IF_ERROR(sink({piece.data(), done.written}));
    rest.remove_prefix(done.read);
    // Zeros may pad the file after its last member.
    if (done.member_ended && rest.find_first_not_of('\0') == std::string_view::npos) {
      return absl::OkStatus();
    }
    if (done.read == 0 && done.written == 0 && !done.member_ended) {
      return Unreadable(path, absl::StrCat("its ", Stream::kName, " data is cut short"));
    }
  }
}

}  // namespace

bool IsCompressed(std::string_view bytes) {
  return GzipStream::Starts(bytes) || ZstdStream::Starts(bytes);
}

absl::Status Decompress(std::string_view bytes, const fs::path& path, ByteSink sink) {
  return GzipStream::Starts(bytes) ? DecompressWith<GzipStream>(bytes, path, sink)
                                   : DecompressWith<ZstdStream>(bytes, path, sink);
}

}  // namespace keel
