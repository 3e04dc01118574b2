#include "framework/input/data/formats/text_file.h"

#include <fcntl.h>

#include <absl/strings/ascii.h>

#include "framework/core/base/encoding.h"
#include "framework/core/base/text.h"
#include "framework/input/data/formats/decompress.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/records.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

// Stops a stream in which no row can have ended for longer than a row may be. Otherwise a small
// compressed file could fill the disk before its first row is read.
class RowLengthGuard {
 public:
  absl::Status Check(std::string_view piece, const fs::path& path) {
    if (piece.empty()) return absl::OkStatus();
    if (row_ends_.empty()) {
      // A JSON array may have all of its rows on one line.
      const std::string_view start =
          absl::StripLeadingAsciiWhitespace(AsUtf8Text(piece, path).value_or(""));
      row_ends_ = start.empty() || start.starts_with('[') ? "\n\r}" : "\n\r";
    }
    const size_t end = piece.find_last_of(row_ends_);
    length_ = end == std::string_view::npos ? length_ + piece.size() : piece.size() - end - 1;
    if (length_ <= kLongestRowBytes) return absl::OkStatus();
    return WithContext(RowTooLong(), Printable(path.string()));
  }

 private:
  std::string_view row_ends_;  // The bytes that can end a row.
  size_t length_ = 0;          // The number of bytes since the last of them.
};

using Conversion = absl::Status (*)(std::string_view bytes, const fs::path&, ByteSink);

// Replaces the contents of `file` with what `convert` makes of them, in a temporary file. That file
// is unlinked before it is filled, so a process that is killed leaves nothing behind.
absl::Status Rewrite(TextFile& file, Conversion convert) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  const fs::path scratch = folder.path() / "unpacked";
  KEEL_ASSIGN_OR_RETURN(OutputFile out, OutputFile::Create(scratch));
  const Descriptor in(open(scratch.c_str(), O_RDONLY | O_CLOEXEC));
  std::error_code ignored;
  fs::remove_all(folder.path(), ignored);
  RowLengthGuard guard;
  absl::Status status = convert(file.text, file.path, [&](std::string_view piece) {
    file.mapping.DropPages();
    KEEL_RETURN_IF_ERROR(guard.Check(piece, file.path));
    return out.Append(piece);
  });
  if (!status.ok()) {
    if (IsInputError(status)) return status;
    return WithContext(status, absl::StrCat("unpacking ", Printable(file.path.string()),
                                            " in the temporary folder (TMPDIR)"));
  }
  KEEL_ASSIGN_OR_RETURN(file.mapping, MappedFile::Open(absl::StrCat("/proc/self/fd/", in.get())));
  file.text = file.mapping.bytes();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TextFile> TextFile::Open(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile mapping, MappedFile::Open(path));
  TextFile file = {.path = path, .mapping = mapping, .text = mapping.bytes()};
  if (IsCompressed(file.text)) KEEL_RETURN_IF_ERROR(Rewrite(file, Decompress));
  KEEL_RETURN_IF_ERROR(RefuseForeignFile(file.text, path));
  if (IsCompressed(file.text)) return Unreadable(path, "it is compressed twice");
  if (file.text.starts_with(kParquetSignature)) {
    return Unreadable(path, "it holds Parquet, not text; Parquet is read only as it was written");
  }
  if (NeedsDecoding(file.text)) KEEL_RETURN_IF_ERROR(Rewrite(file, DecodeText));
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

}  // namespace keel
