#include "framework/runtime/launch/slurm_lists.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "framework/core/base/random.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;

auto SeededNumbers(uint64_t seed) {
  return
      [stream = RandomStream(seed, "lists"), index = 0]() mutable { return stream.Bits(index++); };
}

TEST(SlurmListsTest, FindsTheFirstNode) {
  EXPECT_EQ(Must(FirstNode("gpu-1.example.org")), "gpu-1.example.org");
  EXPECT_EQ(Must(FirstNode("gpu[001-004,007],login1")), "gpu001");
  EXPECT_EQ(Must(FirstNode("login1,gpu[001-004,007]")), "login1");
  EXPECT_EQ(Must(FirstNode("n[9,3-4]")), "n9");
  EXPECT_EQ(Must(FirstNode("rack[2-3]gpu[08-11]-ib")), "rack2gpu08-ib");
}

TEST(SlurmListsTest, RefusesABrokenNodeList) {
  for (const char* list : {"", ",a", "a,", "a[", "a[]", "a[1", "a[1-]", "a[-1]", "a[1,]", "a]",
                           "a[x]", "a[[1]]", "a[1-2-3]", "a b", "a,b[1", "(null)"}) {
    EXPECT_THAT(FirstNode(list), IsRefused("list of nodes")) << list;
    EXPECT_FALSE(NamesOneNode(list)) << list;
  }
}

TEST(SlurmListsTest, TellsOneNodeFromSeveral) {
  for (const char* list : {"gpu-1", "gpu[7]", "a[1]b[2-2]"})
    EXPECT_TRUE(NamesOneNode(list)) << list;
  for (const char* list : {"a,b", "a[1-2]", "a[1,3]", "a[1-2]b[3]"}) {
    EXPECT_FALSE(NamesOneNode(list)) << list;
  }
}

TEST(SlurmListsTest, RandomNodeListsGiveTheirFirstNodeUnlessABracketIsLost) {
  auto random = SeededNumbers(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string list = "n";
    std::string first = "n";
    for (int brackets = 1 + random() % 3; brackets > 0; --brackets) {
      const int low = random() % 200;
      const std::string padded = absl::StrFormat("%0*d", static_cast<int>(random() % 5), low);
      const char* suffix = random() % 2 ? "-ib" : "";
      absl::StrAppend(&list, "[", padded, random() % 2 ? absl::StrCat("-", low + 3) : "",
                      random() % 2 ? ",900-901" : "", "]", suffix);
      absl::StrAppend(&first, padded, suffix);
    }
    if (random() % 2) list += ",other[1,2]";
    EXPECT_EQ(Must(FirstNode(list)), first) << list;
    list.erase(list.find_first_of("[]", random() % list.rfind(']')), 1);
    EXPECT_THAT(FirstNode(list), IsRefused()) << list;
  }
}

TEST(SlurmListsTest, ExpandsTasksPerNode) {
  EXPECT_THAT(Must(ParseTasksPerNode("2(x3),1", 7)), ElementsAre(2, 2, 2, 1));
  EXPECT_THAT(Must(ParseTasksPerNode("12", 12)), ElementsAre(12));
}

TEST(SlurmListsTest, RefusesBrokenTasksPerNode) {
  for (const char* list :
       {"", "2,", "0", "-2", "2(x0)", "2(x)", "2(x2", "2(2)", "2)", "2(x2)1", "99999999999"}) {
    EXPECT_THAT(ParseTasksPerNode(list, 4), IsRefused("counts of tasks")) << list;
  }
  for (const char* list : {"3", "2(x2),1", "2000000000(x2000000000)"}) {
    EXPECT_THAT(ParseTasksPerNode(list, 4), IsRefused("4 tasks")) << list;
  }
}

TEST(SlurmListsTest, RandomTaskCountsSurviveCompression) {
  auto random = SeededNumbers(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<int> counts;
    std::vector<std::string> items;
    int tasks = 0;
    for (int runs = 1 + random() % 4; runs > 0; --runs) {
      const int count = 1 + random() % 16;
      const int nodes = 1 + random() % 12;
      for (int node = 0; node < nodes; ++node) counts.push_back(count);
      tasks += count * nodes;
      items.push_back(nodes == 1 ? absl::StrCat(count) : absl::StrCat(count, "(x", nodes, ")"));
    }
    EXPECT_EQ(Must(ParseTasksPerNode(absl::StrJoin(items, ","), tasks)), counts);
  }
}

}  // namespace
}  // namespace keel
