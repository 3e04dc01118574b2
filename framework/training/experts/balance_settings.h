// The [balance] section: the loss that spreads tokens evenly over a mixture's experts.
#pragma once

#include "framework/core/config/options.h"

namespace keel {

struct BalanceSettings {
  // `usual_coefficient` is the model's own, or 0 while the model is not known.
  static BalanceSettings Read(Options options, double usual_coefficient = 0);

  double coefficient = 0;
  bool is_per_layer = false;
  bool uses_previous_counts = false;
};

}  // namespace keel
