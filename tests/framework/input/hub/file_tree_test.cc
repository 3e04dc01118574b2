#include "framework/input/hub/file_tree.h"

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/random.h"
#include "framework/input/data/sources.h"
#include "tests/framework/input/hub/hub_environment.h"

namespace keel {
namespace {

constexpr const char* kPage = R"([
    {"type": "directory", "oid": "d", "size": 0, "path": "data"},
    {"type": "file", "oid": "s", "size": 3, "path": "small"},
    {"type": "file", "oid": "p", "size": 9, "path": "data/big", "xetHash": "x",
     "lfs": {"oid": "h", "size": 9, "pointerSize": 130}}])";

std::string PageOf(const std::string& name) {
  return Json::array({{{"type", "file"}, {"size", 0}, {"path", name}}}).dump();
}

TEST(FileTreeTest, IsCachedAsThePythonClientCachesIt) {
  const Json expected = Json::parse(R"({"format_version": 1, "files": {
      "small": {"size": 3, "blob_id": "s"},
      "data/big": {"size": 9, "blob_id": "p", "lfs_sha256": "h", "lfs_size": 9, "xet_hash": "x"}}})");
  FileTree tree;
  Must(tree.AddPage(kPage));
  EXPECT_EQ(Json::parse(tree.CacheText()), expected);
  EXPECT_EQ(Json::parse(Must(FileTree::FromCacheText(expected.dump())).CacheText()), expected);
}

TEST(FileTreeTest, RefusesNamesThatLeadOutOfTheCache) {
  for (const std::string& name :
       std::vector<std::string>{"../a", "a/../../b", "/a", "", {"..\0", 3}}) {
    EXPECT_THAT(FileTree().AddPage(PageOf(name)), FailsToRun("no path within"));
    const Json cached = {{"format_version", 1}, {"files", {{name, {{"size", 0}}}}}};
    EXPECT_THAT(FileTree::FromCacheText(cached.dump()), FailsToRun("no path within"));
  }
}

TEST(FileTreeTest, ADamagedPageIsRefusedOrLosesNoFile) {
  auto random = [stream = RandomStream(2, "hub"), next = uint64_t{0}]() mutable {
    return stream.Bits(next++);
  };
  for (int trial = 0; trial < 500; ++trial) {
    std::string page = kPage;
    const size_t place = random() % page.size();
    page.erase(place, 1 + (random() % 8));
    FileTree tree;
    if (!tree.AddPage(page).ok()) continue;
    EXPECT_GE(tree.Matching("**").size(), 2) << page;
  }
}

TEST(FileTreeTest, MatchesAsAFolderDoes) {
  const TestFolder folder;
  FileTree tree;
  for (const char* name :
       {"a.x", "b.x", ".c.x", "[a].x", "a/a.x", "a/b/b.x", "a/.d/a.x", "a-b/a.x"}) {
    folder.Write(name, "");
    Must(tree.AddPage(PageOf(name)));
  }
  const std::vector<std::string> folders = {"**/", "*/", "a/", "?/", ".d/"};
  const std::vector<std::string> files = {"*.x", "a.x", "[ab].x", ".*.x", "[!a].x"};
  auto random = [stream = RandomStream(3, "hub"), next = uint64_t{0}]() mutable {
    return stream.Bits(next++);
  };
  for (int trial = 0; trial < 200; ++trial) {
    std::string glob;
    for (size_t left = random() % 4; left > 0; --left) glob += folders[random() % folders.size()];
    glob += files[random() % files.size()];
    std::vector<std::string> expected;
    for (const fs::path& path : FilesOf(folder / glob).value_or(std::vector<fs::path>())) {
      if (Exists(path)) expected.push_back(path.lexically_relative(folder.path()));
    }
    EXPECT_EQ(tree.Matching(glob), expected) << glob;
  }
  EXPECT_THAT(tree.Matching("[a].x"), testing::ElementsAre("[a].x"));
  EXPECT_THAT(tree.Matching("a/**"), testing::ElementsAre("a/a.x", "a/b/b.x"));
}

}  // namespace
}  // namespace keel
