#include "framework/runtime/checkpoint/export_parts.h"

#include <algorithm>
#include <memory>

#include <nlohmann/json.hpp>

#include "framework/input/tokenizer/files.h"
#include "framework/runtime/checkpoint/open_model.h"

namespace keel {
namespace {

constexpr const char* kGenerationSettingsFile = "generation_config.json";

absl::Status AddIfPresent(const fs::path& folder, const char* name, WholeModel& model) {
  if (!Exists(folder / name)) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(model.files[name], ReadFile(folder / name));
  return absl::OkStatus();
}

absl::Status AddTokenizer(const fs::path& folder, WholeModel& model) {
  for (const char* name : kTokenizerFiles) KEEL_RETURN_IF_ERROR(AddIfPresent(folder, name, model));
  for (const char* name : kUnreadTokenizerFiles)
    KEEL_RETURN_IF_ERROR(AddIfPresent(folder, name, model));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<StoredModel> AdapterAlone(const std::string& path) {
  KEEL_ASSIGN_OR_RETURN(const StoredAdapter adapter, ModelOpener().OpenAdapter("--adapter", path));
  KEEL_ASSIGN_OR_RETURN(const WeightSource weights, adapter.weights.open());
  const auto read = [weights](const NamedShape& each) { return weights({each.name, each.shape}); };
  const std::vector<NamedShape>& parameters = adapter.weights.parameters;
  StoredModel stored = {{parameters, read}, read(parameters.front()).scalar_type()};
  KEEL_RETURN_IF_ERROR(AddTokenizer(adapter.weights.folder, stored.model));
  for (const char* name : {kGenerationSettingsFile, kAdapterConfigFile, kAdapterBaseFile})
    KEEL_RETURN_IF_ERROR(AddIfPresent(adapter.weights.folder, name, stored.model));
  return stored;
}

absl::StatusOr<StoredModel> MergedWithBase(const std::string& path, const std::string& moved_base) {
  const ModelOpener opener = {.moved_base = IsFolder(moved_base) ? fs::absolute(moved_base).string()
                                                                 : moved_base};
  KEEL_ASSIGN_OR_RETURN(const OpenedModel opened, opener.Open("RUN_DIR", path));
  const ModelSource source = opened.source.WithOwnHeads();
  KEEL_ASSIGN_OR_RETURN(const WeightSource weights, source.OpenWeights(/*seed=*/0));
  const auto model = std::make_shared<const Model>(source.architecture()->Build({}));

  StoredModel stored = {.note = opened.note};
  for (const Parameter& each : model->parameters()) {
    if (!ModuleOfFactor(each.name)) stored.model.parameters.push_back({each.name, each.shape});
    // Only a float64 run has trained weights that float32 would round.
    if (!each.frozen && weights(each).scalar_type() == at::kDouble) stored.type = at::kDouble;
  }
  stored.model.read = [source, model, weights](const NamedShape& each) {
    return MergedWeight(*std::ranges::find(model->parameters(), each.name, &Parameter::name),
                        weights);
  };
  stored.model.files["config.json"] = source.config().dump();
  KEEL_RETURN_IF_ERROR(AddTokenizer(source.folder(), stored.model));
  KEEL_RETURN_IF_ERROR(
      AddIfPresent(source.generation_folder(), kGenerationSettingsFile, stored.model));
  return stored;
}

}  // namespace keel
