#include "framework/input/data/formats/text_file.h"

#include <fcntl.h>

#include "framework/core/base/text.h"
#include "framework/input/data/formats/gzip.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/signatures.h"
#include "framework/input/data/formats/utf16.h"

namespace keel {
namespace {

using Conversion = absl::Status (*)(const fs::path&, const MappedFile&, OutputFile&);

// The new file loses its name before it is filled, so a process that is killed leaves nothing.
absl::Status Rewrite(TextFile& file, Conversion convert) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  const fs::path scratch = folder.path() / "unpacked";
  KEEL_ASSIGN_OR_RETURN(OutputFile out, OutputFile::Create(scratch));
  const Descriptor in(open(scratch.c_str(), O_RDONLY | O_CLOEXEC));
  std::error_code ignored;
  fs::remove_all(folder.path(), ignored);
  if (absl::Status status = convert(file.path, file.mapping, out); !status.ok()) {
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
  if (file.text.starts_with(kGzipSignature)) KEEL_RETURN_IF_ERROR(Rewrite(file, Gunzip));
  KEEL_RETURN_IF_ERROR(RefuseForeignFile(file.text, path));
  if (file.text.starts_with(kGzipSignature)) return Unreadable(path, "it is gzipped twice");
  if (file.text.starts_with(kParquetSignature)) {
    return Unreadable(path, "it holds Parquet, not text; Parquet is read only as it was written");
  }
  if (StartsWithUtf16Mark(file.text)) {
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

}  // namespace keel
