#include "framework/runtime/weights/model_folder.h"

#include <cmath>

#include <ATen/ATen.h>
#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "framework/compute/device/float_types.h"
#include "framework/core/base/json.h"
#include "framework/runtime/weights/safetensors.h"
#include "framework/runtime/weights/weight_files.h"

namespace keel {
namespace {

using Shard = std::vector<NamedShape>;

int64_t BytesOf(const NamedShape& parameter, at::ScalarType type) {
  return c10::multiply_integers(parameter.shape) * static_cast<int64_t>(c10::elementSize(type));
}

// A parameter is never split, so one that exceeds the limit gets a shard of its own.
std::vector<Shard> Shards(const WholeModel& model, at::ScalarType type, double limit) {
  std::vector<Shard> shards;
  double free_bytes = 0;
  for (const NamedShape& parameter : model.parameters) {
    const auto bytes = static_cast<double>(BytesOf(parameter, type));
    if (shards.empty() || bytes > free_bytes) {
      shards.emplace_back();
      free_bytes = limit;
    }
    shards.back().push_back(parameter);
    free_bytes -= bytes;
  }
  return shards;
}

absl::Status WriteWeights(const fs::path& folder, const WholeModel& model, at::ScalarType type,
                          double shard_bytes) {
  const std::vector<Shard> shards = Shards(model, type, shard_bytes);
  if (shards.size() == 1)
    return WriteWeightsFile(folder / kWeightsFile, shards.front(), model, type);
  Json index;
  int64_t total = 0;
  for (size_t i = 0; i < shards.size(); ++i) {
    const std::string name =
        absl::StrFormat("model-%05d-of-%05d.safetensors", i + 1, shards.size());
    KEEL_RETURN_IF_ERROR(WriteWeightsFile(folder / name, shards[i], model, type));
    for (const NamedShape& parameter : shards[i]) {
      index["weight_map"][parameter.name] = name;
      total += BytesOf(parameter, type);
    }
  }
  index["metadata"]["total_size"] = total;
  return WriteFile(folder / absl::StrCat(kWeightsFile, ".index.json"), index.dump(2) + "\n");
}

}  // namespace

absl::Status WriteWeightsFile(const fs::path& path, const std::vector<NamedShape>& parameters,
                              const WholeModel& model, at::ScalarType type,
                              std::string_view prefix) {
  std::vector<NamedShape> stored_as = parameters;
  for (NamedShape& each : stored_as) each.name.insert(0, prefix);
  KEEL_ASSIGN_OR_RETURN(SafetensorsWriter writer, SafetensorsWriter::Create(path, stored_as, type));
  for (const NamedShape& parameter : parameters) {
    KEEL_ASSIGN_OR_RETURN(const at::Tensor stored, model.read(parameter));
    const at::Tensor converted = stored.to(type);
    if (!AllFinite(converted))
      return RunError(parameter.name, " has values that ", TypeName(type), " cannot hold");
    KEEL_RETURN_IF_ERROR(writer.Append(converted));
  }
  return SyncFile(path);
}

absl::Status WriteModelFolder(const fs::path& folder, const WholeModel& model, at::ScalarType type,
                              double shard_bytes) {
  std::map<std::string, std::string> files = model.files;
  absl::StatusOr<Json> config = ParseJsonObject(files["config.json"]);
  if (!config.ok()) return WithContext(config.status(), "the model's config.json");
  files.erase("config.json");
  // transformers takes the dtype from one key or the other, depending on its version.
  (*config)["dtype"] = (*config)["torch_dtype"] = TypeName(type);
  KEEL_RETURN_IF_ERROR(WriteWeights(folder, model, type, shard_bytes));
  KEEL_RETURN_IF_ERROR(WriteModelFiles(folder, files));
  return WriteFile(folder / "config.json", config->dump(2) + "\n");
}

absl::Status WriteModelFiles(const fs::path& folder,
                             const std::map<std::string, std::string>& files) {
  for (const auto& [name, contents] : files) {
    KEEL_RETURN_IF_ERROR(CreateFolders((folder / name).parent_path()));
    KEEL_RETURN_IF_ERROR(WriteFile(folder / name, contents));
  }
  return absl::OkStatus();
}

bool AllFinite(const at::Tensor& values) {
  if (values.numel() == 0) return true;
  const auto [lowest, highest] = at::aminmax(values);
  return std::isfinite(lowest.item<double>()) && std::isfinite(highest.item<double>());
}

}  // namespace keel
