// The scale along one side of a chart.
#pragma once

#include <string>
#include <vector>

namespace keel {

class Axis {
 public:
  struct Tick {
    double place;
    std::string label;
  };

  // The bounds must be finite. Ticks fall on round numbers, which for steps are whole numbers.
  static Axis ForSteps(double first, double last);
  static Axis ForValues(double low, double high);
  // The bounds must be positive too.
  static Axis ForLogValues(double low, double high);

  // Returns the position of `value` along the axis, from 0 to 1.
  double PlaceOf(double value) const;
  std::vector<Tick> Ticks() const;

 private:
  Axis(double low, double high, double least_gap);

  std::vector<Tick> LogTicks() const;

  // On a log scale, these three are in powers of ten.
  double low_;
  double high_;
  double gap_;  // The distance between ticks.
  bool is_log_ = false;
};

}  // namespace keel
