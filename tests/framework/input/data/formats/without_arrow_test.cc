// Part of a build only if that lacks Arrow.
#include "tests/framework/input/data/formats/fixture.h"

namespace keel {
namespace {

using WithoutArrowTest = FormatTest;

TEST_F(WithoutArrowTest, ParquetNamesWhatTheBuildLacks) {
  for (const char* format : {"auto", "parquet"}) {
    Must(Use(format));
    EXPECT_THAT(ReadPath(Fixture("rows.parquet")), IsRefused("rows.parquet", "lacks Arrow"));
  }
}

}  // namespace
}  // namespace keel
