#include "framework/output/html/axis.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

namespace keel {
namespace {

// Magnitudes outside these limits are clamped, so that no span overflows or underflows.
constexpr double kLargest = 1e300;
constexpr double kSmallest = 1e-280;

// Returns the smallest gap of at least `least` that is 1, 2 or 5 times a power of ten.
double RoundGap(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

// Formats a tick with enough digits to tell it from one that is `gap` away, in a unit that suits
// `largest`.
std::string Label(double value, double gap, double largest) {
  if (value == 0) return "0";
  const auto power = [](double number) {
    return static_cast<int>(std::floor(std::log10(std::abs(number)) + 1e-13));
  };
  if (largest < 1e-3 || largest >= 1e15) {
    const std::string text = absl::StrFormat("%.*e", std::max(power(value) - power(gap), 0), value);
    return absl::StrReplaceAll(text, {{"e-0", "e-"}, {"e+", "e"}});
  }
  const int thousands = largest < 1e4 ? 0 : std::min(power(largest) / 3, 4);
  return absl::StrFormat("%.*f%s", std::max(3 * thousands - power(gap), 0),
                         value / std::pow(1000, thousands),
                         thousands == 0 ? "" : std::string(1, "kMGT"[thousands - 1]));
}

}  // namespace

Axis::Axis(double low, double high, double least_gap)
    : low_(low), high_(high), gap_(RoundGap(std::max((high - low) / 7, least_gap))) {}

Axis Axis::ForSteps(double first, double last) {
  if (first == last) return {first - 1, last + 1, 1};
  return {first <= last / 4 ? 0 : first, last, 1};
}

Axis Axis::ForValues(double low, double high) {
  low = std::clamp(low, -kLargest, kLargest);
  high = std::clamp(high, -kLargest, kLargest);
  const double size = std::max(std::abs(low), std::abs(high));
  if (size < kSmallest) return {-1, 1, 0};
  const bool flat = high - low < 1e-9 * size;
  const double margin = flat ? size / 10 : (high - low) / 20;
  return {low - margin, high + margin, 0};
}

Axis Axis::ForLogValues(double low, double high) {
  low = std::log10(std::clamp(low, kSmallest, kLargest));
  high = std::log10(std::clamp(high, kSmallest, kLargest));
  const double margin = high - low < 1e-9 ? 0.1 : (high - low) / 20;
  Axis axis(low - margin, high + margin, 1);
  axis.is_log_ = true;
  return axis;
}

// A span of under a decade has the ticks of a linear scale, and one of a few decades has 1, 2
// and 5.
std::vector<Axis::Tick> Axis::LogTicks() const {
  std::vector<Tick> ticks;
  if (high_ - low_ < 1) {
    const Axis linear(std::pow(10, low_), std::pow(10, high_), 0);
    ticks = linear.Ticks();
    for (Tick& tick : ticks) tick.place = PlaceOf(std::lerp(linear.low_, linear.high_, tick.place));
    return ticks;
  }
  const auto last = static_cast<int64_t>(std::floor(high_ / gap_));
  for (auto i = static_cast<int64_t>(std::floor(low_ / gap_)); i <= last; ++i) {
    const double power = std::pow(10, static_cast<double>(i) * gap_);
    for (const double factor : {1, 2, 5}) {
      const double value = factor * power;
      if ((factor > 1 && high_ - low_ > 3) || std::log10(value) < low_ || std::log10(value) > high_)
        continue;
      ticks.push_back({PlaceOf(value), Label(value, power, value)});
    }
  }
  return ticks;
}

double Axis::PlaceOf(double value) const {
  if (is_log_) value = std::log10(value);
  return (std::clamp(value, low_, high_) - low_) / (high_ - low_);
}

std::vector<Axis::Tick> Axis::Ticks() const {
  if (is_log_) return LogTicks();
  std::vector<Tick> ticks;
  const auto last = static_cast<int64_t>(std::floor(high_ / gap_));
  for (auto i = static_cast<int64_t>(std::ceil(low_ / gap_)); i <= last; ++i) {
    const double value = static_cast<double>(i) * gap_;
    ticks.push_back({PlaceOf(value), Label(value, gap_, std::max(-low_, high_))});
  }
  return ticks;
}

}  // namespace keel
