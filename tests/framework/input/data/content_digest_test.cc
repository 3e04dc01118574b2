#include "framework/input/data/content_digest.h"

#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using Ids = std::vector<TokenId>;
using Flags = std::vector<uint8_t>;
using Values = std::vector<double>;

// Checkpoints hold this. The value is that of Python's xxhash, for the bytes that the header gives.
TEST(ContentDigestTest, NeverChanges) {
  LoadedData data;
  data.examples = Dataset({{.key = "a"}, {.key = "b"}});
  data.examples.Add(
      {.prompt = Ids{1, 70000},
       .responses = {Ids{3, 4, 5}, Ids{6}},
       .numbers = {{Per::kToken, Values{0.5, -1, 2}}, {Per::kSequence, Values{0.25, 3}}},
       .masks = {Flags{1, 0, 1}, Flags{1}}});
  data.examples.Add({.responses = {Ids{7, 8}},
                     .numbers = {{Per::kExample, Values{0.1}}, {Per::kExample, Values{0.0}}}});
  EXPECT_EQ(ContentDigest(data, ""), "02584544918bda49ae77a541fec5d12d");
}

class LoadedContentTest : public DataTest {
 protected:
  const std::string first_ = R"({"prompt_ids": [1], "response_ids": [2, 3]})"
                             "\n";
  const std::string second_ = R"({"prompt_ids": [1, 2], "response_ids": [3]})"
                              "\n";
  const fs::path cache_ = folder_ / "cache";
};

TEST_F(LoadedContentTest, DependsOnTheExamplesAndTheirOrderAlone) {
  const std::string digest = ContentDigest(Must(Load(first_ + second_)), cache_);
  EXPECT_NE(ContentDigest(Must(Load(second_ + first_)), cache_), digest);
  EXPECT_NE(ContentDigest(Must(Load(first_ + first_)), cache_), digest);

  folder_.Write("a.json", "[" + first_ + "]");
  folder_.Write("b.jsonl", second_);
  settings_.fingerprint = "other options";
  const LoadedData split =
      Must(LoadData({folder_ / "a.json", folder_ / "b.jsonl"}, settings_, rules_));
  EXPECT_EQ(ContentDigest(split, cache_), digest);
}

TEST_F(LoadedContentTest, IsRememberedUnlessTheMemoIsTorn) {
  const LoadedData data = Must(Load(first_));
  const std::string digest = ContentDigest(data, cache_);
  LoadedData unread;
  unread.digest = data.digest;
  EXPECT_EQ(ContentDigest(unread, cache_), digest);

  const fs::path memo = *fs::directory_iterator(cache_ / "digests");
  const std::string whole = Must(ReadFile(memo));
  for (const std::string& torn : {std::string(), whole.substr(0, 20), "x" + whole.substr(1)}) {
    Must(WriteFile(memo, torn));
    EXPECT_EQ(ContentDigest(data, cache_), digest);
    EXPECT_EQ(Must(ReadFile(memo)), whole);
  }
}

TEST_F(LoadedContentTest, NeedsNoFolderToWriteTo) {
  const LoadedData data = Must(Load(first_));
  folder_.Write("file", "");
  EXPECT_EQ(ContentDigest(data, folder_ / "file"), ContentDigest(data, cache_));
}

}  // namespace
}  // namespace keel
