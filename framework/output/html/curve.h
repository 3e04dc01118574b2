// A metric over the steps of a run.
#pragma once

#include <optional>
#include <vector>

namespace keel {

struct Point {
  double step = 0;
  double value = 0;  // NaN where the log has null.
};

// The points are sorted by step.
using Curve = std::vector<Point>;

// Divides the steps into `spans` equal spans, and keeps from each its lowest point, its highest
// point and its first point that is not finite. The curve's two ends are always kept.
Curve Downsampled(const Curve& curve, int spans);

// Returns the exponential moving average of the finite values, over about a twentieth of the
// points. A curve of few points is returned as it is.
Curve Smoothed(Curve curve);

// Whether the two have the same steps and values. Two NaNs count as equal.
bool AreEqual(const Curve& first, const Curve& second);

// Returns `curve` minus `base`, at the steps that both have. Two NaNs count as equal.
Curve Subtract(const Curve& curve, const Curve& base);

// Returns the first point that is not finite, or else the first point of the largest magnitude.
std::optional<Point> Largest(const Curve& curve);

}  // namespace keel
