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

  // Both take finite bounds. Ticks fall on round numbers, and for steps on whole ones.
  static Axis ForSteps(double first, double last);
  static Axis ForValues(double low, double high);

  // From 0 to 1.
  double PlaceOf(double value) const;
  std::vector<Tick> Ticks() const;

 private:
  Axis(double low, double high, double least_gap);

  double low_;
  double high_;
  double gap_;  // Between ticks.
};

}  // namespace keel
