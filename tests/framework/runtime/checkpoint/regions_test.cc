// Regions, against flattening a block with ATen.

#include "framework/runtime/checkpoint/regions.h"

#include "framework/core/base/random.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

TEST(RegionsTest, RandomRegionsAreTakenPutAndNeverWronglyCalledApart) {
  const at::Tensor whole = at::arange(3 * 5 * 4, at::kDouble).view({3, 5, 4});
  const RandomStream random(0, "regions");
  uint64_t draws = 0;
  const auto within = [&](int64_t size) {
    const auto begin = static_cast<int64_t>(random.Bits(draws++) % size);
    return Range{begin, begin + 1 + static_cast<int64_t>(random.Bits(draws++) % (size - begin))};
  };
  const auto draw = [&] {
    ShardSpec shard;
    if (const int64_t dim = within(4).begin; dim < 3) shard = {dim, within(whole.size(dim))};
    const at::Tensor block = shard.PartOf(whole).flatten();
    const Region region = {shard.dim, shard.range, within(block.numel())};
    return std::pair(region, block.slice(0, region.elements.begin, region.elements.end));
  };
  int apart = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto [region, values] = draw();
    EXPECT_TRUE(TakeRegion(whole, region).equal(values));
    const at::Tensor written = at::full_like(whole, -1);
    PutRegion(written, region, values);
    EXPECT_TRUE(written.equal(at::where(at::isin(whole, values), whole, -1)));

    const auto [other, other_values] = draw();
    if (MayOverlap(region, other, whole.sizes())) continue;
    ++apart;
    EXPECT_FALSE(at::isin(values, other_values).any().item<bool>());
  }
  EXPECT_GT(apart, 50);
}

}  // namespace
}  // namespace keel
