#include "framework/runtime/launch/core_shares.h"

#include <sched.h>
#include <unistd.h>

#include <cstdlib>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::ElementsAre;

TEST(CoreSharesTest, ARankThatIsBoundToItsOwnCoresGetsThemAll) {
  EXPECT_THAT(ShareCores({{"a", {0, 1, 2, 3}}, {"a", {4, 5, 6}}, {"b", {0, 1, 2, 3}}}),
              ElementsAre(4, 3, 4));
}

TEST(CoreSharesTest, RanksDivideTheCoresThatTheyHaveInCommon) {
  const CoreBinding socket = {"a", {0, 1, 2, 3, 4, 5}};
  const CoreBinding other_socket = {"a", {6, 7, 8, 9, 10, 11}};
  EXPECT_THAT(ShareCores({socket, other_socket, socket, other_socket, socket}),
              ElementsAre(2, 3, 2, 3, 2));
  EXPECT_THAT(ShareCores({{"a", {0}}, {"a", {0}}}), ElementsAre(1, 1));
}

TEST(CoreSharesTest, ABindingIsTheAffinityMask) {
  cpu_set_t usual;
  ASSERT_EQ(sched_getaffinity(0, sizeof(usual), &usual), 0);
  const int core = sched_getcpu();
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_THAT(CoreBinding::OfThisProcess().cores, ElementsAre(core));
  sched_setaffinity(0, sizeof(usual), &usual);
}

// Replaces this process with a shell that plays torchrun, and starts the test below again through
// a wrapper script. That test then expects one thread only if the user asked for it.
void RunUnderTorchrun(bool user_asks_for_one) {
  const std::string script = absl::StrCat(
      "TORCHELASTIC_RUN_ID=none OMP_NUM_THREADS=1 EXPECTED_THREADS=", user_asks_for_one ? 1 : 0,
      R"( /bin/sh -c '"$0" --gtest_filter=*.OnlyTorchruns* >&2; exit $?' "$0"; exit $?)");
  const std::string program = fs::read_symlink("/proc/self/exe");
  unsetenv("OMP_NUM_THREADS");
  if (user_asks_for_one) setenv("OMP_NUM_THREADS", "1", 1);
  execl("/bin/sh", "sh", "-c", script.c_str(), program.c_str(), nullptr);
}

TEST(CoreSharesTest, OnlyTorchrunsOwnThreadCountIsIgnored) {
  if (const char* expected = std::getenv("EXPECTED_THREADS")) {
    EXPECT_EQ(absl::StrCat(ThreadsInEnvironment().value_or(0)), expected);
    return;
  }
  EXPECT_EXIT(RunUnderTorchrun(false), testing::ExitedWithCode(0), "PASSED.*1 test");
  EXPECT_EXIT(RunUnderTorchrun(true), testing::ExitedWithCode(0), "PASSED.*1 test");
  const ScopedVariable threads("OMP_NUM_THREADS", "1");
  EXPECT_EQ(ThreadsInEnvironment(), 1);
}

}  // namespace
}  // namespace keel
