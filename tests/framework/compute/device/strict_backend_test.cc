// The strict back end catches what NCCL would punish. Without this, passing under it proves
// nothing.

#include "framework/compute/collectives/check_collectives.h"
#include "tests/support/jobs.h"
#include "tests/support/mirror_device.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

using testing::HasSubstr;

absl::Status OnMirror(
    const std::string& backend, int ranks, std::chrono::seconds timeout,
    const std::function<absl::Status(const std::shared_ptr<Communicator>&, int)>& body) {
  return OnThreads(ranks, [&](int rank, const fs::path& folder) {
    Config defaults;
    const auto connected = Must(Registry<Backend>::Make(backend, defaults.Section("")))
                               ->Connect({.folder = folder, .timeout = timeout, .device = Mirror()},
                                         "all", rank, ranks);
    absl::Status status = body(connected, rank);
    Group(rank, ranks, connected).Barrier();
    return status;
  });
}

std::string Breach(const std::function<void(const Group&, const at::Tensor&)>& body) {
  return std::string(
      OnMirror("test_strict", 2, std::chrono::seconds(3), [&](const auto& connected, int rank) {
        body(Group(rank, 2, connected), at::ones({4}, Mirror()));
        return absl::OkStatus();
      }).message());
}

TEST(StrictBackendTest, ItAndGlooThroughTheHostGiveTheRightValues) {
  for (const char* backend : {"test_strict", "gloo"}) {
    Must(OnMirror(backend, 4, std::chrono::minutes(2), [](const auto& connected, int rank) {
      return CheckCollectives(*connected, rank, 4, Mirror());
    }));
  }
}

TEST(StrictBackendTest, CallsInAnotherOrder) {
  EXPECT_THAT(Breach([](const Group& group, const at::Tensor& x) {
                group.AllReduce(x, group.rank() == 0 ? Reduce::kSum : Reduce::kMax).Wait();
              }),
              HasSubstr(" of 4 Float"));
}

TEST(StrictBackendTest, SendsThatCountOnABuffer) {
  EXPECT_THAT(Breach([](const Group& group, const at::Tensor& x) {
                Work sending = group.SendReceive({{1 - group.rank(), x}}, {});
                group.SendReceive({}, {{1 - group.rank(), at::empty_like(x)}}).Wait();
                sending.Wait();
              }),
              HasSubstr("deadlock"));
}

TEST(StrictBackendTest, UsingATensorBeforeTheWait) {
  EXPECT_THAT(Breach([](const Group& group, const at::Tensor& x) {
                Work work = group.AllReduce(x);
                EXPECT_TRUE(HostView(x).isnan().all().item<bool>());
                x.zero_();
                work.Wait();
              }),
              HasSubstr("written before the wait"));
}

TEST(MirrorTest, MixingIsAnErrorAndReadingIsAStall) {
  const at::Tensor x = at::ones({3}, Mirror());
  EXPECT_THROW(x.index_select(0, IndexTensor({0})), c10::Error);
  EXPECT_THROW(x + at::ones({3}), c10::Error);
  TakeStalls();
  const at::Tensor sum = (2 * x).sum();
  EXPECT_THAT(TakeStalls(), testing::IsEmpty());
  EXPECT_EQ(sum.item<float>(), 6);
  x.nonzero().cpu().to(Mirror());
  EXPECT_EQ(TakeStalls().size(), 4);
}

}  // namespace
}  // namespace keel
