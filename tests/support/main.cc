#include <sys/resource.h>

#include <ATen/Parallel.h>
#include <gmock/gmock.h>

#include "tests/support/host/testing.h"

namespace {

// Keeps the tests' tokenised rows out of the user's cache.
class ScratchCache : public testing::Environment {
 public:
  void SetUp() override { variable_.emplace("XDG_CACHE_HOME", folder_.emplace().path()); }

 private:
  std::optional<keel::TestFolder> folder_;
  std::optional<keel::ScopedVariable> variable_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  at::set_num_threads(1);  // Ranks are threads here, and there are more of them than cores.
  // The sockets of up to 32 ranks are all in this one process.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  testing::AddGlobalTestEnvironment(new ScratchCache);
  return RUN_ALL_TESTS();
}
