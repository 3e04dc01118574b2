#include "framework/input/data/formats/signatures.h"

#include <array>

#include "framework/core/base/text.h"

namespace keel {
namespace {

using std::string_view_literals::operator""sv;

struct ForeignKind {
  std::string_view signature;
  std::string_view problem;
  size_t offset = 0;
};

constexpr std::string_view kArrow = "it is an Arrow file; write it with `Dataset.to_parquet`";

constexpr auto kForeignKinds = std::to_array<ForeignKind>({
    {"\xFD\x37zXZ", "it is compressed with xz; unpack it first"},
    {"1AY&SY", "it is compressed with bzip2; unpack it first", 4},
    {"ustar\0"sv, "it is a tar archive; unpack it first", 257},
    {"ustar  \0"sv, "it is a tar archive; unpack it first", 257},
    {"PK\x03\x04", "it is a zip archive or an xlsx spreadsheet; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "it is an xls spreadsheet; save it as CSV"},
    {"ARROW1", kArrow},
    {"\xFF\xFF\xFF\xFF", kArrow},
    {"version https://git-lfs", "it is a Git LFS pointer; fetch the data with `git lfs pull`"},
});

}  // namespace

absl::Status Unreadable(const fs::path& path, std::string_view problem) {
  return InputError("cannot read ", Printable(path.string()), ": ", problem);
}

absl::Status RefuseForeignFile(std::string_view bytes, const fs::path& path) {
  for (const ForeignKind& kind : kForeignKinds) {
    if (kind.offset < bytes.size() && bytes.substr(kind.offset).starts_with(kind.signature)) {
      return Unreadable(path, kind.problem);
    }
  }
  return absl::OkStatus();
}

}  // namespace keel
