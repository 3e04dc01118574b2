#include "framework/runtime/weights/adapter_folder.h"

#include <algorithm>
#include <utility>

#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/compute/kernels/shards.h"
#include "framework/core/base/text.h"
#include "framework/input/data/cache/file_digests.h"
#include "framework/runtime/weights/safetensors.h"
#include "framework/training/architecture/scalar_head.h"

namespace keel {
namespace {

// A tensor's name in the adapter's file is this, followed by its parameter's name.
constexpr std::string_view kPeftPrefix = "base_model.model.";
constexpr const char* kPickledAdapterFile = "adapter_model.bin";

std::string EmbeddingName(const ModelSource& model) {
  return model.architecture()->Build({}).bundles().front().front()->name;
}

// PEFT trains a copy of each module to save, so saving the embedding or the head unties them.
Json UntiedIfSaved(Json config, const ModelSource& base, const LoraSpec& spec) {
  if (base.architecture()->shape().tied &&
      (spec.Saves(EmbeddingName(base)) || spec.Saves(std::string(kHeadWeight))))
    config["tie_word_embeddings"] = false;
  return config;
}

// Returns the config.json of the base with the adapter merged into it.
Json ConfigWith(const StoredAdapter& adapter, const ModelSource& base) {
  Json config = base.config();
  if (adapter.config.is_classifier) {
    config = base.WithHeads(ScalarHead::kAfterToken).config();
    // transformers reads the score at the last token that is not padding, and Keel at the last.
    if (const auto end = base.end_token(); end && config.value("pad_token_id", Json()) == *end)
      config["pad_token_id"] = nullptr;
  } else if (adapter.weights.Find(kScalarHeadWeight) != nullptr) {
    config = base.WithHeads(ScalarHead::kBeforeToken).config();
  }
  const NamedShape* table = adapter.weights.Find(EmbeddingName(base));
  if (table != nullptr && table->shape.size() == 2 && table->shape[0] > 0)
    config["vocab_size"] = table->shape[0];
  return UntiedIfSaved(std::move(config), base, adapter.config.spec);
}

absl::Status CheckFits(const TrainedWeights& weights, const Model& model) {
  for (const NamedShape& stored : weights.parameters) {
    const auto wanted = std::ranges::find(model.parameters(), stored.name, &Parameter::name);
    if (wanted == model.parameters().end() && ModuleOfFactor(stored.name)) {
      return InputError("it adapts ", Printable(ModuleOfFactor(stored.name).value_or("")),
                        ", which is not a linear layer inside one of the base model's blocks");
    }
    if (wanted == model.parameters().end() || wanted->frozen) {
      return InputError("it holds ", Quoted(stored.name),
                        ", which is neither a linear layer's adapter nor in modules_to_save");
    }
    if (wanted->shape != stored.shape) {
      return InputError(stored.name, " has the shape ", c10::str(at::IntArrayRef(stored.shape)),
                        ", where its config and the base model imply ",
                        c10::str(at::IntArrayRef(wanted->shape)));
    }
  }
  for (const Parameter& each : model.parameters()) {
    if (!each.frozen && each.name != kScalarHeadWeight && weights.Find(each.name) == nullptr)
      return InputError("it lacks ", each.name);
  }
  return absl::OkStatus();
}

}  // namespace

bool HoldsAdapter(const fs::path& folder) {
  return Exists(folder / kAdapterConfigFile) || Exists(folder / kAdapterWeightsFile) ||
         Exists(folder / kPickledAdapterFile);
}

absl::StatusOr<StoredAdapter> StoredAdapter::Open(const fs::path& folder) {
  const fs::path path = folder / kAdapterWeightsFile;
  if (!Exists(path)) {
    return InputError(folder.string(), " has no ", kAdapterWeightsFile,
                      Exists(folder / kPickledAdapterFile) ? "; PyTorch's .bin is not read" : "");
  }
  KEEL_ASSIGN_OR_RETURN(const SafetensorsFile file, SafetensorsFile::Open(path));
  TrainedWeights weights = {.folder = folder};
  for (const auto& [stored, tensor] : file.tensors()) {
    std::string_view name = stored;
    if (!absl::ConsumePrefix(&name, kPeftPrefix) || !tensor.defined()) {
      return InputError(path.string(), ": ", Quoted(stored),
                        " is not a float tensor whose name starts with ", kPeftPrefix);
    }
    weights.parameters.push_back({std::string(name), tensor.sizes().vec()});
  }
  KEEL_ASSIGN_OR_RETURN(weights.digest, DigestOfFile(path));
  weights.open = [file] {
    return WeightSource([file](const Parameter& parameter) {
      file.DropPages();
      return ShardOf(parameter,
                     Aligned(file.tensors().at(absl::StrCat(kPeftPrefix, parameter.name))));
    });
  };
  return Of(std::move(weights));
}

absl::StatusOr<StoredAdapter> StoredAdapter::Of(TrainedWeights weights) {
  StoredAdapter adapter = {.weights = std::move(weights)};
  const fs::path& folder = adapter.weights.folder;
  const fs::path file = folder / kAdapterConfigFile;
  KEEL_ASSIGN_OR_RETURN(adapter.config, PeftConfig::Read(file));
  for (const NamedShape& parameter : adapter.weights.parameters) {
    const std::optional<std::string> module = ModuleOfFactor(parameter.name);
    if (!module || !adapter.config.spec.modules.insert(*module).second) continue;
    const absl::StatusOr<bool> is_target = adapter.config.Targets(*module);
    if (!is_target.ok()) return WithContext(is_target.status(), file.string() + ": target_modules");
    if (*is_target) continue;
    return InputError(file.string(), ": target_modules leaves out ", Printable(*module),
                      ", for which the adapter has weights");
  }
  if (adapter.config.spec.modules.empty())
    return InputError(folder.string(), " has no LoRA weights of any linear layer");
  if (!Exists(folder / kAdapterBaseFile)) return adapter;
  KEEL_ASSIGN_OR_RETURN(Json base, ReadJsonObject(folder / kAdapterBaseFile));
  if (!base["digest"].is_string())
    return InputError((folder / kAdapterBaseFile).string(), " has no digest");
  adapter.base_digest = base["digest"];
  return adapter;
}

absl::StatusOr<ModelSource> StoredAdapter::On(const ModelSource& base,
                                              const std::string& base_path) const {
  KEEL_ASSIGN_OR_RETURN(const ModelSource combined,
                        CombineWithBase(base, base_path, ConfigWith(*this, base), weights));
  ModelSource adapted = combined.WithAdapter(config.spec, /*is_new=*/false);
  KEEL_RETURN_IF_ERROR(
      WithContext(CheckFits(weights, adapted.WithOwnHeads().architecture()->Build({})),
                  "the adapter in " + weights.folder.string()));
  return adapted;
}

absl::StatusOr<ModelSource> WithNewAdapter(const ModelSource& base, const std::string& base_path,
                                           const LoraSpec& spec) {
  KEEL_ASSIGN_OR_RETURN(
      const ModelSource combined,
      CombineWithBase(base, base_path, UntiedIfSaved(base.config(), base, spec), {}));
  return combined.WithAdapter(spec, /*is_new=*/true);
}

std::string AdapterBaseText(const std::string& base_digest) {
  return Json{{"digest", base_digest}}.dump() + "\n";
}

absl::Status WriteAdapterFolder(const fs::path& folder, const WholeModel& adapter,
                                at::ScalarType type) {
  std::map<std::string, std::string> files = adapter.files;
  const auto config = files.extract(kAdapterConfigFile);
  KEEL_RETURN_IF_ERROR(WriteWeightsFile(folder / kAdapterWeightsFile, adapter.parameters, adapter,
                                        type, kPeftPrefix));
  KEEL_RETURN_IF_ERROR(WriteModelFiles(folder, files));
  return WriteFile(folder / kAdapterConfigFile, config.mapped());
}

}  // namespace keel
