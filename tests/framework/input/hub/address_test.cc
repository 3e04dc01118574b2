#include "framework/input/hub/address.h"

#include <array>
#include <string>

#include "framework/core/base/random.h"
#include "framework/core/config/config.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

std::string PartsOf(const std::string& text) {
  const DataAddress address = Must(ParseDataAddress("hf://datasets/" + text));
  return absl::StrCat(address.repository.id, " ", address.repository.revision, " ", address.glob);
}

TEST(AddressTest, SplitsTheRevisionFromTheGlob) {
  EXPECT_EQ(PartsOf("a/b/c/*.csv"), "a/b main c/*.csv");
  EXPECT_EQ(PartsOf("a/b/c@d/e"), "a/b main c@d/e");
  EXPECT_EQ(PartsOf("a/b@v1.0/c/d"), "a/b v1.0 c/d");
  EXPECT_EQ(PartsOf("a/b@refs/pr/3/c"), "a/b refs/pr/3 c");
  EXPECT_EQ(PartsOf("a/b@refs/convert/parquet/c/d"), "a/b refs/convert/parquet c/d");
  EXPECT_EQ(PartsOf("a/b@my%2Fbranch/c"), "a/b my/branch c");
}

TEST(AddressTest, RefusesWhatIsMalformed) {
  for (const char* text : {"hf://a/b/c", "hf://datasets/a", "hf://datasets/a/*.csv",
                           "hf://datasets/a@v1/c", "hf://datasets/../b/c"}) {
    EXPECT_THAT(ParseDataAddress(text), IsRefused("hf://datasets/OWNER/NAME")) << text;
  }
  for (const char* text : {"a/b@", "a/b@..", "a/b@..%2Fc", "a/b@/c", "a/b@c d"}) {
    EXPECT_THAT(ParseModelAddress(text), IsRefused("the revision")) << text;
  }
}

TEST(AddressTest, NoRevisionLeadsOutOfTheCache) {
  constexpr std::array kPieces = {"a", "/", "..", ".", "@", "%2F", "refs", "/pr/"};
  auto random = [stream = RandomStream(1, "hub"), next = uint64_t{0}]() mutable {
    return stream.Bits(next++);
  };
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text = "hf://datasets/a/b@";
    for (size_t left = random() % 7; left > 0; --left) text += kPieces[random() % kPieces.size()];
    const absl::StatusOr<DataAddress> address = ParseDataAddress(text);
    if (!address.ok()) continue;
    ++accepted;
    const fs::path ref = fs::path("/cache") / address->repository.revision;
    EXPECT_THAT(ref.lexically_normal().string(), testing::MatchesRegex("/cache/.+")) << text;
  }
  EXPECT_GT(accepted, 500);
}

TEST(AddressTest, OptionsLeaveItAsWritten) {
  const TestFolder folder;
  const fs::path file = folder.Write("job.toml", R"(
      model = "a/b@refs/pr/3"
      local = "./b@c"
      data = ["hf://datasets/a/b@v1/**/*.csv", "rows.csv"])");
  Config config = Must(Config::Load(file, {}));
  Options options = config.Section("");
  const fs::path here = fs::canonical(folder.path());
  EXPECT_EQ(options.PathOrHubId("model", ""), "a/b@refs/pr/3");
  EXPECT_EQ(options.PathOrHubId("local", ""), here / "b@c");
  EXPECT_THAT(options.Paths("data", ""),
              testing::ElementsAre("hf://datasets/a/b@v1/**/*.csv", (here / "rows.csv").string()));
}

}  // namespace
}  // namespace keel
