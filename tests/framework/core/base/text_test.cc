#include "framework/core/base/text.h"

#include "tests/support/host/testing.h"

namespace keel {
namespace {

TEST(TextTest, SizesNeedAUnit) {
  EXPECT_EQ(Must(ParseBytes("80GB")), 80e9);
  EXPECT_EQ(Must(ParseBytes("1.5 GiB")), 1610612736);
  EXPECT_EQ(Must(ParseBytes("512m")), 536870912);
  for (const char* text : {"80", "", "GB", "-1GB", "0GB", "infGB", "80GBs"}) {
    EXPECT_THAT(ParseBytes(text), IsRefused("is not a size")) << text;
  }
}

TEST(TextTest, ControlCharactersAndBrokenBytesAreEscaped) {
  EXPECT_EQ(Printable("é\x1b[0m\n\xff"), "é\\x1b[0m\\n\\xff");
}

}  // namespace
}  // namespace keel
