#include "framework/core/base/waiting_lock.h"

#include <atomic>
#include <future>

#include <absl/time/clock.h>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

TEST(WaitingLockTest, WaitsForTheHolderAndSaysSoOnce) {
  const TestFolder folder;
  std::atomic<int> told = 0;
  const auto lock = [&](absl::Duration silence) {
    return WaitForLock(folder / "lock", silence, [&] { ++told; });
  };
  std::optional<Descriptor> held = lock(absl::ZeroDuration());
  EXPECT_TRUE(held.has_value());
  EXPECT_EQ(told, 0);

  auto silent = std::async(std::launch::async, [&] { return lock(absl::Hours(1)).has_value(); });
  auto loud =
      std::async(std::launch::async, [&] { return lock(absl::ZeroDuration()).has_value(); });
  for (int i = 0; i < 5000 && told == 0; ++i) absl::SleepFor(absl::Milliseconds(2));
  EXPECT_EQ(loud.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  held.reset();
  EXPECT_TRUE(silent.get());
  EXPECT_TRUE(loud.get());
  EXPECT_EQ(told, 1);
}

TEST(WaitingLockTest, GivesNothingWhereNoLockCanBeHad) {
  const TestFolder folder;
  EXPECT_FALSE(WaitForLock(folder / "absent/lock", absl::ZeroDuration(), [] {}).has_value());
}

}  // namespace
}  // namespace keel
