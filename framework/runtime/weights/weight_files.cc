#include "framework/runtime/weights/weight_files.h"

#include <cstring>
#include <set>

#include <ATen/ATen.h>
#include <nlohmann/json.hpp>

#include "framework/compute/kernels/shards.h"
#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/runtime/weights/safetensors.h"

namespace keel {
namespace {

using Tensors = std::map<std::string, at::Tensor>;

struct StoredWeights {
  std::vector<SafetensorsFile> files;
  Tensors tensors;  // By the name of the parameter.
};

absl::StatusOr<StoredWeights> OpenStoredWeights(const fs::path& folder,
                                                const Architecture& architecture) {
  KEEL_ASSIGN_OR_RETURN(const std::set<fs::path> paths, WeightFilesOf(folder));
  std::vector<SafetensorsFile> files;
  Tensors tensors;
  for (const fs::path& path : paths) {
    KEEL_ASSIGN_OR_RETURN(SafetensorsFile file, SafetensorsFile::Open(path));
    for (const auto& [stored, tensor] : file.tensors()) {
      for (const auto& [name, part] : architecture.ParametersIn(stored, tensor)) {
        if (!tensors.emplace(name, part).second)
          return InputError(folder.string(), ": two shards hold ", Quoted(name));
      }
    }
    files.push_back(std::move(file));
  }
  return StoredWeights{std::move(files), std::move(tensors)};
}

// Compares a few rows at a time, since an embedding table can be a large part of the model.
bool SameValues(const at::Tensor& a, const at::Tensor& b) {
  if (!a.defined() || !b.defined() || a.sizes() != b.sizes() || a.dim() != 2) return false;
  if (a.dtype() == b.dtype() &&
      std::memcmp(a.const_data_ptr(), b.const_data_ptr(), a.nbytes()) == 0)
    return true;
  return std::ranges::equal(a.split(256), b.split(256),
                            [](const at::Tensor& x, const at::Tensor& y) {
                              return Aligned(x).to(at::kDouble).equal(Aligned(y).to(at::kDouble));
                            });
}

// A tied embedding table may be stored under its own name, under the head's, or under both.
absl::Status MergeTiedHead(const std::string& table, Tensors& tensors) {
  const auto head = tensors.extract(std::string(kHeadWeight));
  if (head.empty()) return absl::OkStatus();
  const auto [stored, added] = tensors.emplace(table, head.mapped());
  if (added || SameValues(head.mapped(), stored->second)) return absl::OkStatus();
  return InputError("lm_head.weight differs from ", table,
                    ", though config.json sets tie_word_embeddings");
}

absl::Status CheckAgainst(const Model& model, Tensors tensors, const std::set<std::string>& made) {
  for (const Parameter& parameter : model.parameters()) {
    if (made.contains(parameter.name)) continue;
    const auto stored = tensors.extract(parameter.name);
    if (stored.empty()) return InputError("the weights lack ", parameter.name);
    if (!stored.mapped().defined()) {
      return InputError(parameter.name, " is not of a float type; quantised weights are not read");
    }
    if (stored.mapped().sizes() != at::IntArrayRef(parameter.shape)) {
      return InputError(parameter.name, " has the shape ", c10::str(stored.mapped().sizes()),
                        ", where config.json implies ", c10::str(at::IntArrayRef(parameter.shape)));
    }
  }
  if (tensors.empty()) return absl::OkStatus();
  return InputError("the weights hold ", Quoted(tensors.begin()->first),
                    ", which config.json's model does not use");
}

}  // namespace

absl::StatusOr<std::set<fs::path>> WeightFilesOf(const fs::path& folder) {
  const fs::path index_path = folder / absl::StrCat(kWeightsFile, ".index.json");
  if (Exists(folder / kWeightsFile)) return std::set{folder / kWeightsFile};
  if (!Exists(index_path)) {
    return InputError(folder.string(), " has neither ", kWeightsFile, " nor its index",
                      Exists(folder / "pytorch_model.bin") ? "; PyTorch's .bin is not read" : "");
  }
  KEEL_ASSIGN_OR_RETURN(Json index, ReadJsonObject(index_path));
  const Json& shards = index["weight_map"];
  if (!shards.is_object() || !std::ranges::all_of(shards, &Json::is_string)) {
    return InputError(index_path.string(), " is damaged: it has no weight_map of file names");
  }
  std::set<fs::path> files;
  for (const Json& name : shards) files.insert(folder / name.get<std::string>());
  return files;
}

bool StoresUntiedHead(const fs::path& folder, const Architecture& architecture) {
  const absl::StatusOr<StoredWeights> stored = OpenStoredWeights(folder, architecture);
  if (!stored.ok()) return false;
  const Tensors& tensors = stored->tensors;
  const auto head = tensors.find(std::string(kHeadWeight));
  if (head == tensors.end()) return false;
  const Model model = architecture.Build({});
  const auto table = tensors.find(model.bundles().front().front()->name);
  return table != tensors.end() && !SameValues(head->second, table->second);
}

absl::StatusOr<WeightSource> OpenWeights(const fs::path& folder, const Architecture& architecture,
                                         const WeightExceptions& exceptions) {
  const Model model = architecture.Build({});
  KEEL_ASSIGN_OR_RETURN(StoredWeights stored, OpenStoredWeights(folder, architecture));
  Tensors& tensors = stored.tensors;
  absl::Status status =
      model.tied() ? MergeTiedHead(model.head()->front()->name, tensors) : absl::OkStatus();
  for (const std::string& name : exceptions.unused) tensors.erase(name);
  status.Update(CheckAgainst(model, tensors, exceptions.made));
  KEEL_RETURN_IF_ERROR(WithContext(status, folder.string()));

  return [files = std::move(stored.files), tensors = std::move(tensors),
          fresh = RandomWeights(exceptions.seed)](const Parameter& parameter) {
    if (!tensors.contains(parameter.name)) return fresh(parameter);
    for (const SafetensorsFile& file : files) file.DropPages();
    return ShardOf(parameter, Aligned(tensors.at(parameter.name)));
  };
}

}  // namespace keel
