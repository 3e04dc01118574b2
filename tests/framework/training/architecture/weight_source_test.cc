#include "framework/training/architecture/weight_source.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

namespace keel {
namespace {

TEST(RandomWeightsTest, AreNormalAndDependOnTheNameButNotOnTheSplit) {
  Parameter parameter = {.name = "a", .shape = {300, 200}, .initializer = {1, 0.5}};
  const at::Tensor whole = RandomWeights(0)(parameter);
  EXPECT_NEAR(whole.mean().item<double>(), 1, 0.01);
  EXPECT_NEAR(whole.std().item<double>(), 0.5, 0.01);
  EXPECT_NEAR(((whole - 1).abs() < 0.5).to(at::kDouble).mean().item<double>(), 0.6827, 0.01);
  for (const int64_t dim : {0, 1}) {
    parameter.shard = {dim, {17, 60}};
    EXPECT_TRUE(RandomWeights(0)(parameter).equal(whole.slice(dim, 17, 60)));
  }
  EXPECT_FALSE(RandomWeights(0)({"b", {300, 200}, {1, 0.5}}).equal(whole));
}

}  // namespace
}  // namespace keel
