// The Parquet format, as far as it needs no library.
#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/decompress.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

class Parquet : public DataFormat {
 public:
  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    return SplitParquet(path);
  }
};

KEEL_REGISTER(DataFormat, "parquet", Parquet, "Parquet, with nested columns");

}  // namespace

absl::StatusOr<std::vector<RowBlock>> SplitParquet(const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile mapping, MappedFile::Open(path));
  const std::string_view bytes = mapping.bytes();
  if (!bytes.starts_with(kParquetSignature)) {
    KEEL_RETURN_IF_ERROR(RefuseForeignFile(bytes, path));
    if (IsCompressed(bytes)) return Unreadable(path, "it is compressed; unpack it first");
    return Unreadable(path, bytes.empty() ? "it is empty" : "it does not start as Parquet does");
  }
  if (!bytes.ends_with(kParquetSignature)) return Unreadable(path, "the Parquet file is cut short");
  return SplitWithArrow(path, mapping);
}

}  // namespace keel
