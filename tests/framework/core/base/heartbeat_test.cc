#include "framework/core/base/heartbeat.h"

#include "tests/support/host/command.h"

namespace keel {
namespace {

TEST(HeartbeatTest, CreatesAFileAndKeepsTouchingIt) {
  const TestFolder folder;
  Heartbeat heartbeat(std::chrono::milliseconds(1));
  heartbeat.Add(folder / "mark");
  const fs::file_time_type long_ago = fs::last_write_time(folder / "mark") - std::chrono::hours(9);
  for (int beat = 0; beat < 2; ++beat) {
    fs::last_write_time(folder / "mark", long_ago);
    EXPECT_TRUE(Eventually([&] { return fs::last_write_time(folder / "mark") > long_ago; }));
  }
}

}  // namespace
}  // namespace keel
