#include "framework/runtime/weights/model_settings.h"

#include <nlohmann/json.hpp>

#include "framework/core/registry/registry.h"

namespace keel {

absl::StatusOr<ModelSettings> ModelSettings::Read(Config& config) {
  ModelSettings settings;
  Options model = config.Section("model");
  settings.path = model.PathOrHubId(
      "path",
      "The model to start from: a Hugging Face hub id, a model or adapter folder, a run "
      "folder or a checkpoint folder. To train from random weights, leave it "
      "out and give the model's sizes in [model]");
  settings.restated = std::make_shared<Json>(
      settings.path.empty() ? Json::object() : config.TakeUndeclared("model"));
  if (settings.path.empty()) {
    if (!model.Has("hidden_size") && !model.Has("name") && !model.Has("vocab_size")) {
      model.Refuse("path", "is missing; give it, or the sizes that `keel list model` shows");
    }
    const std::string type =
        model.String("name", "llama", "The architecture to build when model.path is not given");
    KEEL_ASSIGN_OR_RETURN(auto architecture, Registry<Architecture>::Make(type, model));
    Json options = config.ResolvedJson("model");
    options.erase("path");
    options.erase("name");
    settings.from_sizes = ModelSource::FromSizes(type, std::move(architecture), std::move(options));
  }
  settings.reference_path =
      config.Section("reference")
          .PathOrHubId("path",
                       "The frozen reference model for losses such as DPO. The default is the "
                       "trained model with its initial weights or, when `keel eval` is given a "
                       "run's model, the reference that the run used");
  settings.lora = LoraSettings::Read(config);
  return settings;
}

}  // namespace keel
