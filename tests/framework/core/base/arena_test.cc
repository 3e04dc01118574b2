#include "framework/core/base/arena.h"

#include <algorithm>
#include <span>
#include <vector>

#include <gtest/gtest.h>

#include "framework/core/base/random.h"

namespace keel {
namespace {

TEST(ArenaTest, TheTightestHoleIsReusedAndAFullArenaRefuses) {
  Arena arena(2 << 20);
  void* wide = arena.Allocate(8192);
  arena.Allocate(1);
  void* narrow = arena.Allocate(4096);
  arena.Allocate(1);
  arena.Free(wide);
  arena.Free(narrow);
  EXPECT_EQ(arena.Allocate(4000), narrow);
  EXPECT_EQ(arena.Allocate(4000), wide);
  EXPECT_EQ(arena.Allocate(2 << 20), nullptr);
}

TEST(ArenaTest, BlocksNeverOverlapAndAllSpaceComesBack) {
  constexpr size_t kCapacity = 64 << 20;
  Arena arena(kCapacity);
  const RandomStream random(0, "arena");
  std::vector<std::span<char>> live;
  const auto free_one = [&](size_t index) {
    const std::span<char> block = live[index];
    EXPECT_EQ(std::ranges::count(block, static_cast<char>(block.size())), std::ssize(block));
    arena.Free(block.data());
    live.erase(live.begin() + index);
  };
  for (uint64_t i = 0; i < 4000; i += 2) {
    if (!live.empty() && random.Uniform(i) < 0.45) {
      free_one(random.Bits(i + 1) % live.size());
    } else {
      const size_t size = 1 + random.Bits(i + 1) % 5000;
      live.emplace_back(static_cast<char*>(arena.Allocate(size)), size);
      std::ranges::fill(live.back(), static_cast<char>(size));
    }
  }
  while (!live.empty()) free_one(live.size() / 2);
  EXPECT_NE(arena.Allocate(kCapacity), nullptr);
}

}  // namespace
}  // namespace keel
