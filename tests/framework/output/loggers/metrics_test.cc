#include "framework/output/loggers/metrics.h"

#include <cmath>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

TEST(MetricsTest, JsonKeepsOrderAndEveryDigit) {
  Metrics metrics;
  metrics.Set("step", 100000);
  metrics.Set("loss", 0.1 + 0.2);
  metrics.Set("huge", 1e300);
  metrics.Set("broken", NAN);
  EXPECT_EQ(metrics.ToJson(),
            R"({"step": 100000, "loss": 0.30000000000000004, "huge": 1e+300, "broken": null})");

  const TestFolder folder;
  const std::vector<Metrics> read = Must(ReadMetrics(folder.Write("m", metrics.ToJson() + "\n")));
  ASSERT_EQ(read.size(), 1);
  EXPECT_EQ(read[0].ToJson(), metrics.ToJson());
}

}  // namespace
}  // namespace keel
