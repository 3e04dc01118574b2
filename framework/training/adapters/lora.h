// Adds a LoRA adapter to any architecture. The names and the arithmetic are those of PEFT.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/training/architecture/model.h"
#include "framework/training/architecture/weight_source.h"

namespace keel {

// The factors of the module M, whose weight is M.weight, have these names after M.
inline constexpr std::string_view kLoraASuffix = ".lora_A.weight";
inline constexpr std::string_view kLoraBSuffix = ".lora_B.weight";

struct LoraSpec {
  double scale() const;
  // Whether the parameter is inside one of `modules_to_save`.
  bool Saves(const std::string& parameter) const;

  int64_t rank = 0;
  double alpha = 0;
  bool rslora = false;
  std::set<std::string> modules;             // The full names of the adapted linear layers.
  std::vector<std::string> modules_to_save;  // These modules are trained in full.
};

// Returns a parameter's name without its last part, such as ".weight".
std::string ModuleOf(const std::string& parameter);

// Whether `target` is the module's name, or its end after a dot. `target` may have wildcards.
bool NamesModule(const std::string& target, const std::string& module);

// Returns the adapted module if `parameter` names one of an adapter's factors.
std::optional<std::string> ModuleOfFactor(const std::string& parameter);

// Returns `architecture` with the adapter. All other parameters are frozen, except for a scalar
// head and the modules to save.
std::shared_ptr<const Architecture> WithLora(std::shared_ptr<const Architecture> architecture,
                                             LoraSpec spec);

// Returns `base` with the initial values of a new adapter: A is uniform within 1 / sqrt(inputs) of
// 0, and B is 0. As with RandomWeights, every layout gets the same values.
WeightSource WithNewFactors(WeightSource base, uint64_t seed);

// Returns a whole parameter with its adapter, if it has one, added in float32 or wider. The
// parameter must be from a model that was built for one rank.
at::Tensor MergedWeight(const Parameter& parameter, const WeightSource& weights);

}  // namespace keel
