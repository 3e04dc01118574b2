#include "framework/output/html/curve.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace keel {

Curve Downsampled(const Curve& curve, int spans) {
  if (std::ssize(curve) <= 2 * spans) return curve;
  const double width = (curve.back().step - curve.front().step) / spans;
  std::set<const Point*> kept = {&curve.front(), &curve.back()};
  for (auto point = curve.begin(); point != curve.end();) {
    const Point* lowest = nullptr;
    const Point* highest = nullptr;
    const Point* broken = nullptr;
    for (const double end = point->step + width; point != curve.end() && point->step <= end;
         ++point) {
      if (std::isfinite(point->value)) {
        if (lowest == nullptr || point->value < lowest->value) lowest = &*point;
        if (highest == nullptr || point->value > highest->value) highest = &*point;
      } else if (broken == nullptr) {
        broken = &*point;
      }
    }
    kept.insert({lowest, highest, broken});
  }
  kept.erase(nullptr);
  Curve thinned;
  for (const Point* point : kept) thinned.push_back(*point);
  return thinned;
}

// Dividing by the sum of the weights keeps the first points from being drawn toward 0.
Curve Smoothed(Curve curve) {
  constexpr double kParts = 20;
  const double decay = std::max(1 - kParts / static_cast<double>(curve.size()), 0.0);
  double mean = 0;
  double weights = 0;
  for (Point& point : curve) {
    if (!std::isfinite(point.value)) continue;
    weights = weights * decay + 1;
    point.value = mean = std::lerp(mean, point.value, 1 / weights);
  }
  return curve;
}

bool AreEqual(const Curve& first, const Curve& second) {
  return std::ranges::equal(first, second, [](const Point& a, const Point& b) {
    return a.step == b.step && (a.value == b.value || (std::isnan(a.value) && std::isnan(b.value)));
  });
}

Curve Subtract(const Curve& curve, const Curve& base) {
  Curve difference;
  auto other = base.begin();
  for (const auto& [step, value] : curve) {
    while (other != base.end() && other->step < step) ++other;
    if (other == base.end() || other->step != step) continue;
    const bool both_null = std::isnan(value) && std::isnan(other->value);
    difference.push_back({step, both_null ? 0 : value - other->value});
  }
  return difference;
}

std::optional<Point> Largest(const Curve& curve) {
  if (curve.empty()) return std::nullopt;
  return *std::ranges::max_element(curve, {}, [](const Point& point) {
    return std::isnan(point.value) ? HUGE_VAL : std::abs(point.value);
  });
}

}  // namespace keel
