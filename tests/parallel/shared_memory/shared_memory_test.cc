// The shared-memory back end, with tensors that are many times the size of its pipes.

#include <thread>

#include "framework/compute/collectives/check_collectives.h"
#include "tests/support/jobs.h"
#include "tests/support/mirror_device.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// Each call makes another group of all ranks.
using Connect = std::function<std::shared_ptr<Communicator>()>;

absl::Status OnSharedMemory(int ranks, const std::function<void(int, const Connect&)>& body,
                            std::chrono::seconds timeout = 2min) {
  return OnThreads(ranks, [&](int rank, const fs::path& folder) {
    Config defaults;
    const auto backend = Must(Registry<Backend>::Make("shared_memory", defaults.Section("")));
    int groups = 0;
    body(rank,
         [&] { return backend->Connect({folder, timeout}, absl::StrCat(groups++), rank, ranks); });
    return absl::OkStatus();
  });
}

// Whole numbers, so that sums are exact in any order.
at::Tensor Pattern(int rank, int64_t size) {
  return (at::arange(size) * (2 * rank + 3) % 1009).to(at::kFloat);
}

constexpr int64_t kLarge = 1'300'021;

TEST(SharedMemoryTest, EachCollectiveIsRightForEachTypeOnTheHostAndFromADevice) {
  for (const int ranks : {2, 5}) {
    Must(OnSharedMemory(ranks, [&](int rank, const Connect& connect) {
      const auto connected = connect();
      Must(CheckCollectives(*connected, rank, ranks, c10::kCPU));
      Must(CheckCollectives(*connected, rank, ranks, Mirror()));
    }));
  }
}

TEST(SharedMemoryTest, LargeCallsMayOverlapAndBeWaitedForInAnyOrder) {
  Must(OnSharedMemory(3, [](int rank, const Connect& connect) {
    const Group group(rank, 3, connect());
    const int previous = (rank + 2) % 3;
    const at::Tensor sum = Pattern(rank, kLarge);
    const at::Tensor part = at::empty({kLarge});
    const at::Tensor all = at::empty({3, kLarge});
    const at::Tensor message = at::empty({kLarge});
    const auto pass_on = [&] {
      return group.SendReceive({{(rank + 1) % 3, Pattern(rank, kLarge)}}, {{previous, message}});
    };
    std::vector<Work> works;
    if (rank == 0) works.push_back(pass_on());  // Messages have an order of their own.
    works.push_back(group.AllReduce(sum));
    works.push_back(group.ReduceScatter(part, Pattern(rank, 3 * kLarge)));
    works.push_back(group.AllGather(all, Pattern(rank, kLarge)));
    if (rank != 0) works.push_back(pass_on());
    if (rank == 1) std::ranges::reverse(works);
    for (Work& work : works) work.Wait();

    const auto stacked = [](int64_t size) {
      return at::stack({Pattern(0, size), Pattern(1, size), Pattern(2, size)});
    };
    EXPECT_TRUE(sum.equal(stacked(kLarge).sum(0)));
    EXPECT_TRUE(part.equal(stacked(3 * kLarge).sum(0).view({3, kLarge})[rank]));
    EXPECT_TRUE(all.equal(stacked(kLarge)));
    EXPECT_TRUE(message.equal(Pattern(previous, kLarge)));
  }));
}

TEST(SharedMemoryTest, AutogradDoesNotSeeACollective) {
  Must(OnSharedMemory(2, [](int rank, const Connect& connect) {
    const at::Tensor output = at::empty({2});
    const at::Tensor input = (at::arange(2.0) + 10 * rank).requires_grad_();
    Group(rank, 2, connect()).AllToAll(output, {1, 1}, input, {1, 1}).Wait();
    EXPECT_FALSE(output.requires_grad());
    EXPECT_TRUE(output.equal(10 * at::arange(2.0) + rank));
  }));
}

TEST(SharedMemoryTest, OneGroupMovesWhileItsRankWaitsInAnother) {
  Must(OnSharedMemory(2, [](int rank, const Connect& connect) {
    const Group first(rank, 2, connect());
    const Group second(rank, 2, connect());
    const at::Tensor sum = Pattern(rank, kLarge);
    Work work = first.AllReduce(sum);
    if (rank == 0) work.Wait();
    second.Barrier();
    work.Wait();
    EXPECT_TRUE(sum.equal(Pattern(0, kLarge) + Pattern(1, kLarge)));
  }));
}

// Rank 0 sums the one number: (1e8 - 1e8) + 1 in the ranks' order, and 0 if rank 2 came first.
TEST(SharedMemoryTest, TheOrderOfASumIsNotThatOfArrival) {
  Must(OnSharedMemory(3, [](int rank, const Connect& connect) {
    const Group group(rank, 3, connect());
    const at::Tensor x = at::full({1}, std::array{1e8, -1e8, 1.0}[rank], at::kFloat);
    if (rank == 1) std::this_thread::sleep_for(200ms);
    group.AllReduce(x).Wait();
    EXPECT_EQ(x.item<float>(), 1);
  }));
}

TEST(SharedMemoryTest, WhatARankSentBeforeItLeftArrivesAndThenItIsMissed) {
  const absl::Status status = OnSharedMemory(2, [](int rank, const Connect& connect) {
    const Group group(rank, 2, connect());
    if (rank == 1) return group.SendReceive({{0, Pattern(1, 9)}}, {}).Wait();
    std::this_thread::sleep_for(200ms);
    const at::Tensor message = at::zeros({9});
    EXPECT_NO_THROW(group.SendReceive({}, {{1, message}}).Wait());
    EXPECT_TRUE(message.equal(Pattern(1, 9)));
    group.Barrier();
  });
  EXPECT_TRUE(IsSecondaryFailure(status));
  EXPECT_THAT(status.message(), HasSubstr("has left"));
}

TEST(SharedMemoryTest, RanksThatDisagreeOnASizeAreStopped) {
  // After the longer delay the sender has left, which must not hide the cause.
  for (const auto delay : {0ms, 200ms}) {
    const absl::Status status = OnSharedMemory(2, [&](int rank, const Connect& connect) {
      const Group group(rank, 2, connect());
      if (rank == 1) return group.SendReceive({{0, at::zeros({5})}}, {}).Wait();
      std::this_thread::sleep_for(delay);
      group.SendReceive({}, {{1, at::zeros({3})}}).Wait();
    });
    EXPECT_THAT(status.message(), HasSubstr("20 bytes came where 12 were expected"));
  }
}

TEST(SharedMemoryTest, AWaitTimesOut) {
  std::atomic<bool> gave_up = false;
  Must(OnSharedMemory(
      2,
      [&](int rank, const Connect& connect) {
        const Group group(rank, 2, connect());
        if (rank == 1) return gave_up.wait(false);
        EXPECT_THAT([&] { group.Barrier(); },
                    testing::ThrowsMessage<CommunicationError>(HasSubstr("timed out")));
        gave_up = true;
        gave_up.notify_one();
      },
      2s));
}

}  // namespace
}  // namespace keel
