#include "framework/input/data/cache/file_digests.h"

#include <thread>

#include <absl/strings/str_replace.h>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

class FileDigestsTest : public testing::Test {
 protected:
  static constexpr std::chrono::milliseconds kTick{20};

  std::string SettledDigest() const {
    std::this_thread::sleep_for(2 * kTick);
    return Must(FileDigests(folder_ / "memos", kTick).Of(file_));
  }
  fs::path Memo() const { return *fs::directory_iterator(folder_ / "memos"); }

  TestFolder folder_;
  fs::path file_ = folder_.Write("file", "one");
};

TEST_F(FileDigestsTest, DoesNotRememberAFileThatMayChangeWithinTheSameTick) {
  Must(FileDigests(folder_ / "memos", std::chrono::hours(1)).Of(file_));
  EXPECT_FALSE(Exists(folder_ / "memos"));
}

TEST_F(FileDigestsTest, UsesASoundMemoAndReplacesATornOne) {
  const std::string digest = SettledDigest();
  const auto written = fs::last_write_time(Memo());
  EXPECT_EQ(SettledDigest(), digest);
  EXPECT_EQ(fs::last_write_time(Memo()), written);
  const std::string whole = Must(ReadFile(Memo()));
  for (const std::string& torn :
       {whole.substr(0, 50), absl::StrReplaceAll(whole, {{digest, std::string(32, '0')}})}) {
    Must(WriteFile(Memo(), torn));
    EXPECT_EQ(SettledDigest(), digest);
    EXPECT_THAT(Must(ReadFile(Memo())), testing::EndsWith(whole));
  }
}

TEST_F(FileDigestsTest, SeesAnEditThatKeepsTheSizeTheInodeAndTheTime) {
  const std::string before = SettledDigest();
  const auto modified = fs::last_write_time(file_);
  Must(Must(OutputFile::Create(file_)).Append("two"));
  fs::last_write_time(file_, modified);
  EXPECT_NE(SettledDigest(), before);
}

}  // namespace
}  // namespace keel
