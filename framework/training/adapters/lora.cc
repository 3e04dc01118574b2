#include "framework/training/adapters/lora.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/shards.h"
#include "framework/core/base/random.h"
#include "framework/training/architecture/decorator.h"
#include "framework/training/architecture/name_patterns.h"
#include "framework/training/architecture/scalar_head.h"

namespace keel {
namespace {

// Describes one factor of the adapter on `weight`. `side` is 0 for B, which has the weight's
// outputs as its rows, and 1 for A, which has the weight's inputs as its columns.
Parameter FactorOf(const Parameter& weight, int64_t side, int64_t rank) {
  const int64_t dim = weight.is_transposed ? 1 - side : side;
  Parameter factor = {
      .name = absl::StrCat(ModuleOf(weight.name), side == 0 ? kLoraBSuffix : kLoraASuffix),
      .shape = {rank, rank},
      .is_linear = true};
  factor.shape[side] = weight.shape[dim];
  factor.expert = weight.expert;
  if (weight.shard.dim == dim) {
    factor.shard = {side, weight.shard.range};
    factor.shard_pieces = weight.shard_pieces;
  }
  return factor;
}

class LoraAdapted : public ArchitectureDecorator {
 public:
  LoraAdapted(std::shared_ptr<const Architecture> architecture, LoraSpec spec)
      : ArchitectureDecorator(std::move(architecture)), spec_(std::move(spec)) {}

  Model Build(const TensorParallel& tp) const override {
    Model model = inner().Build(tp);
    for (size_t bundle = 0; bundle < model.bundles().size(); ++bundle) {
      std::vector<std::pair<Parameter*, LoraFactors>> adapted;
      for (Parameter* each : model.bundles()[bundle]) {
        each->frozen = each->name != kScalarHeadWeight && !spec_.Saves(each->name);
        if (each->is_linear && spec_.modules.contains(ModuleOf(each->name)))
          adapted.emplace_back(each, LoraFactors{.scale = spec_.scale()});
      }
      // All factors A come first, so that those with the same input are adjacent in memory.
      for (auto& [weight, factors] : adapted)
        factors.a = &model.AddToBundle(bundle, FactorOf(*weight, 1, spec_.rank));
      for (auto& [weight, factors] : adapted) {
        factors.b = &model.AddToBundle(bundle, FactorOf(*weight, 0, spec_.rank));
        weight->lora = factors;
      }
    }
    return model;
  }

 private:
  LoraSpec spec_;
};

}  // namespace

double LoraSpec::scale() const {
  return alpha / (rslora ? std::sqrt(rank) : static_cast<double>(rank));
}

bool LoraSpec::Saves(const std::string& parameter) const {
  return std::ranges::any_of(modules_to_save, [&](const std::string& module) {
    return ("." + parameter).find("." + module + ".") != std::string::npos;
  });
}

std::string ModuleOf(const std::string& parameter) {
  return parameter.substr(0, parameter.rfind('.'));
}

bool NamesModule(const std::string& target, const std::string& module) {
  return MatchesPattern("*." + target, "." + module);
}

std::optional<std::string> ModuleOfFactor(const std::string& parameter) {
  if (!parameter.ends_with(kLoraASuffix) && !parameter.ends_with(kLoraBSuffix)) return std::nullopt;
  return ModuleOf(ModuleOf(parameter));
}

std::shared_ptr<const Architecture> WithLora(std::shared_ptr<const Architecture> architecture,
                                             LoraSpec spec) {
  return std::make_shared<LoraAdapted>(std::move(architecture), std::move(spec));
}

WeightSource WithNewFactors(WeightSource base, uint64_t seed) {
  return [base = std::move(base), seed](const Parameter& parameter) {
    if (!ModuleOfFactor(parameter.name)) return base(parameter);
    const at::Tensor whole = at::zeros(parameter.shape, at::kFloat);
    if (parameter.name.ends_with(kLoraASuffix)) {
      const RandomStream random(seed, parameter.name);
      const double bound = 1 / std::sqrt(parameter.shape[1]);
      auto* values = whole.data_ptr<float>();
      for (int64_t i = 0; i < whole.numel(); ++i)
        values[i] = static_cast<float>(bound * (2 * random.Uniform(i) - 1));
    }
    return ShardOf(parameter, whole);
  };
}

at::Tensor MergedWeight(const Parameter& parameter, const WeightSource& weights) {
  if (!parameter.lora) return weights(parameter);
  const auto [a, b, scale] = *parameter.lora;
  const at::Tensor down = Widened(weights(*a)).clone();
  const at::Tensor update = weights(*b).to(down.scalar_type()).mm(down);
  return Widened(weights(parameter)).add(parameter.is_transposed ? update.t() : update, scale);
}

}  // namespace keel
