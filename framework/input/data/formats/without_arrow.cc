// What stands in for with_arrow.cc in a build without Arrow.
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {

absl::StatusOr<std::vector<RowBlock>> SplitWithArrow(const fs::path& path,
                                                     const MappedFile& /*mapping*/) {
  return Unreadable(path,
                    "it is Parquet, and this build lacks Arrow; "
                    "convert it to JSONL, or build Keel with Arrow");
}

}  // namespace keel
