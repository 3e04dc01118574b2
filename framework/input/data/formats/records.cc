#include "framework/input/data/formats/records.h"

#include <memory>
#include <utility>

#include "framework/core/base/text.h"

namespace keel {
namespace {

struct RecordFile {
  // Looks no further than the limit on a row, however long the record is.
  absl::StatusOr<std::string_view> Take(std::string_view& rest) const {
    constexpr size_t kRoomForTheEnd = 16;
    std::string_view window = rest.substr(0, kLongestRowBytes + kRoomForTheEnd);
    const size_t offered = window.size();
    absl::StatusOr<std::string_view> record = syntax.take(window);
    const bool ran_out = window.empty() && offered < rest.size();
    if (ran_out || (record.ok() && record->size() > kLongestRowBytes)) return RowTooLong();
    rest.remove_prefix(offered - window.size());
    return record;
  }

  absl::Status Visit(std::string_view rest, int64_t number, const RowVisitor& visit) const {
    for (; !rest.empty(); ++number) {
      const std::string_view start = rest;
      const absl::StatusOr<std::string_view> record = Take(rest);
      const absl::Status status = record.ok() ? syntax.visit(*record, visit) : record.status();
      if (status.ok()) continue;
      return WithContext(
          syntax.numbered ? WithContext(status, absl::StrCat("row ", number)) : status,
          file.PlaceOf(record.value_or(start)));
    }
    file.mapping.DropPages();
    return absl::OkStatus();
  }

  TextFile file;
  RecordSyntax syntax;
};

}  // namespace

std::vector<RowBlock> SplitRecords(const TextFile& file, std::string_view records,
                                   RecordSyntax syntax) {
  const auto shared = std::make_shared<const RecordFile>(RecordFile{file, std::move(syntax)});
  std::vector<RowBlock> blocks;
  for (int64_t number = 1; !records.empty();) {
    const int64_t first_number = number;
    std::string_view text = records;
    for (; !records.empty() && text.size() - records.size() < kBlockBytes; ++number) {
      if (!shared->Take(records).ok()) records = {};
    }
    text.remove_suffix(records.size());
    blocks.emplace_back([shared, text, first_number](const RowVisitor& visit) {
      return shared->Visit(text, first_number, visit);
    });
    file.mapping.DropPages();
  }
  return blocks;
}

absl::Status RowTooLong() {
  return InputError("the row is longer than the limit of ", HumanBytes(kLongestRowBytes));
}

}  // namespace keel
