// A metric over the steps of a run.
#pragma once

#include <optional>
#include <vector>

namespace keel {

struct Point {
  double step = 0;
  double value = 0;  // NaN where the log has null.
};

// In order of step.
using Curve = std::vector<Point>;

// Keeps the ends and, from each of `spans` equal spans of steps, the lowest point, the highest and
// the first that is not finite.
Curve Downsampled(const Curve& curve, int spans);

// `curve` less `base`, at the steps that both have. Two nulls are equal.
Curve Difference(const Curve& curve, const Curve& base);

// The first point that is not finite, or else the first of those farthest from 0.
std::optional<Point> Largest(const Curve& curve);

}  // namespace keel
