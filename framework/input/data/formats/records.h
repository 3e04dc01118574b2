// What the text formats share: blocks of whole records, the limit on their size, and their places
// in errors. A record is the text of one row.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "framework/input/data/format.h"
#include "framework/input/data/formats/text_file.h"

namespace keel {

// A block holds about this much of its file.
inline constexpr size_t kBlockBytes = size_t{1} << 19;

struct RecordSyntax {
  // Removes the first record and what ends it from `rest`, which is not empty. If it fails because
  // the text runs out, it leaves `rest` empty.
  std::function<absl::StatusOr<std::string_view>(std::string_view& rest)> take;
  // Visits the record's row, unless it is blank.
  std::function<absl::Status(std::string_view record, const RowVisitor&)> visit;
  // Whether errors give the record's number too, because many may share a line.
  bool numbered = false;
};

// `records` is a part of the file's text. Errors are left for the blocks to find, in file order.
std::vector<RowBlock> SplitRecords(const TextFile& file, std::string_view records,
                                   RecordSyntax syntax);

absl::Status RowTooLong();

}  // namespace keel
