// What NVIDIA's data sheets give for its GPUs.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace keel {

// Operations a second in dense bfloat16 products, from the name that the driver gives.
inline std::optional<double> RatedBfloat16Flops(std::string_view name) {
  // The first that the name contains decides.
  constexpr std::array<std::pair<std::string_view, double>, 8> kRatings = {
      {{"A100", 312e12},
       {"H100 PCIe", 756e12},
       {"H100 NVL", 835e12},
       {"H200 NVL", 835e12},
       {"H100", 989e12},
       {"H200", 989e12},
       {"NVIDIA B200", 2250e12},
       {"L40S", 362e12}}};
  // A slice of a GPU has only a part of its speed, and the RTX A1000 is no A100.
  if (name.find("MIG") != name.npos || name.find("RTX") != name.npos) return std::nullopt;
  for (const auto& [model, flops] : kRatings) {
    if (name.find(model) != name.npos) return flops;
  }
  return std::nullopt;
}

}  // namespace keel
