#include "framework/runtime/weights/trained_weights.h"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

namespace keel {
namespace {

absl::StatusOr<WeightSource> OpenCombined(const ModelSource& base, const TrainedWeights& trained,
                                          const Architecture& architecture,
                                          const WeightExceptions& exceptions) {
  const Model of_base = base.architecture()->Build({});
  const std::string head =
      of_base.tied() ? of_base.head()->front()->name : std::string(kHeadWeight);
  const auto name_in_base = [head](const std::string& name) {
    return name == kHeadWeight ? head : name;
  };
  const Model model = architecture.Build({});
  for (const Parameter& parameter : model.parameters()) {
    if (exceptions.made.contains(parameter.name)) continue;
    const NamedShape* own = trained.Find(parameter.name);
    const auto theirs =
        std::ranges::find(of_base.parameters(), name_in_base(parameter.name), &Parameter::name);
    if (own != nullptr ? own->shape == parameter.shape
                       : theirs != of_base.parameters().end() && theirs->shape == parameter.shape)
      continue;
    return InputError("neither ", trained.folder.string(), " nor its base model has ",
                      parameter.name, " in the shape ", c10::str(at::IntArrayRef(parameter.shape)));
  }

  KEEL_ASSIGN_OR_RETURN(WeightSource from_base, base.OpenWeights(exceptions.seed));
  WeightSource from_own;
  if (trained.open) {
    KEEL_ASSIGN_OR_RETURN(from_own, trained.open());
  }
  return WeightSource([=, made = exceptions.made,
                       fresh = RandomWeights(exceptions.seed)](const Parameter& parameter) {
    if (made.contains(parameter.name)) return fresh(parameter);
    if (trained.Find(parameter.name) != nullptr) return from_own(parameter);
    Parameter renamed = parameter;
    renamed.name = name_in_base(parameter.name);
    return from_base(renamed);
  });
}

}  // namespace

const NamedShape* TrainedWeights::Find(std::string_view name) const {
  const auto found = std::ranges::find(parameters, name, &NamedShape::name);
  return found == parameters.end() ? nullptr : &*found;
}

absl::StatusOr<ModelSource> CombineWithBase(const ModelSource& base, const std::string& base_path,
                                            Json config, const TrainedWeights& trained) {
  const auto open = [whole = base.WithOwnHeads(), trained](const Architecture& architecture,
                                                           const WeightExceptions& exceptions) {
    return OpenCombined(whole, trained, architecture, exceptions);
  };
  const bool has_tokenizer = !trained.folder.empty() && Exists(trained.folder / "tokenizer.json");
  return ModelSource::OnBase(base, base_path, has_tokenizer ? trained.folder : base.folder(),
                             std::move(config), open, trained.digest);
}

}  // namespace keel
