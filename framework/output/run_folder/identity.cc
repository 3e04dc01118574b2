#include "framework/output/run_folder/identity.h"

#include <utility>

namespace keel {

std::string_view Difference::kind() const {
  using Rule = std::pair<std::string_view, std::string_view>;
  // The first prefix that matches the key decides.
  constexpr std::array<Rule, 11> kRules = {{{"model.", "model"},
                                            {"reference.", "reference"},
                                            {"data.", "data"},
                                            {"run.seed", "data"},
                                            {"loss.", "loss"},
                                            {"reward.", "loss"},
                                            {"balance.", "loss"},
                                            {"trainer.global_batch", "batch"},
                                            {"trainer.", "trainer"},
                                            {"sample.temperature", "trainer"},
                                            {"optimizer.name", "optimizer"}}};
  for (const auto& [start, kind] : kRules) {
    if (key.starts_with(start)) return kind;
  }
  return "";
}

std::vector<Difference> Differences(const Identity& first, const Identity& second) {
  std::vector<Difference> differences;
  for (const auto& [key, value] : first) {
    const auto other = second.find(key);
    if (other != second.end() && other->second != value)
      differences.push_back({key, value, other->second});
  }
  return differences;
}

}  // namespace keel
