// Which way a metric is better. Training and reports both rank evaluations by this.
#pragma once

#include <optional>
#include <string_view>

namespace keel {

// Returns whether the metric's lowest value is its best. `best_is` is the value of trainer.best_is.
// If that is "auto" and the metric's name does not tell, the result is nullopt.
inline std::optional<bool> LowestIsBest(std::string_view metric, std::string_view best_is) {
  if (best_is != "auto") return best_is == "lowest";
  if (metric.ends_with("loss") || metric.ends_with("nll")) return true;
  if (metric.ends_with("mean_reward") || metric.ends_with("accuracy") || metric.ends_with("margin"))
    return false;
  return std::nullopt;
}

}  // namespace keel
