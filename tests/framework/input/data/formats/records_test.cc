#include "framework/input/data/formats/records.h"

#include "tests/support/host/testing.h"

namespace keel {
namespace {

// Reads a sparse file of 1 GiB as records of one size, without touching their bytes.
absl::Status ReadRecordsOf(size_t size) {
  const TestFolder folder;
  fs::resize_file(folder.Write("rows", "text"), size_t{1} << 30);
  const TextFile file = Must(TextFile::Open(folder / "rows"));
  const auto take = [size](std::string_view& rest) {
    EXPECT_LT(rest.size(), size_t{257} << 20);
    const std::string_view record = rest.substr(0, size);
    rest.remove_prefix(record.size());
    return record;
  };
  const auto skip = [](std::string_view, const RowVisitor&) { return absl::OkStatus(); };
  for (const RowBlock& block : SplitRecords(file, file.text, {.take = take, .visit = skip})) {
    KEEL_RETURN_IF_ERROR(block({}));
  }
  return absl::OkStatus();
}

TEST(RecordsTest, RefusesARowOverTheLimitWithoutLookingForItsEnd) {
  Must(ReadRecordsOf(size_t{256} << 20));
  EXPECT_THAT(ReadRecordsOf((size_t{256} << 20) + 1), IsRefused("rows:1: ", "limit of 256.0 MiB"));
  EXPECT_THAT(ReadRecordsOf(size_t{1} << 30), IsRefused("rows:1: ", "limit of 256.0 MiB"));
}

}  // namespace
}  // namespace keel
