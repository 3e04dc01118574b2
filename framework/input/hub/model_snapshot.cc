#include "framework/input/hub/model_snapshot.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/adapter_files.h"
#include "framework/input/hub/names.h"
#include "framework/input/tokenizer/files.h"

namespace keel {
namespace {

constexpr std::string_view kConfig = "config.json";
constexpr std::string_view kGenerationConfig = "generation_config.json";
constexpr std::string_view kTokenizer = "tokenizer.json";
constexpr std::string_view kWeights = "model.safetensors";
constexpr std::string_view kWeightIndex = "model.safetensors.index.json";

// A Provider tries to make a file available in the snapshot, and returns whether it is there.
using Provider = std::function<absl::StatusOr<bool>(std::string_view name)>;
using Missing = ModelSnapshot::Missing;

absl::StatusOr<std::set<std::string>> ReadShardNames(const fs::path& index_path) {
  KEEL_ASSIGN_OR_RETURN(const Json index, ReadJsonObject(index_path));
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object() || map->empty()) {
    return InputError(index_path.string(), " has no weight_map");
  }
  std::set<std::string> names;
  for (const Json& shard : *map) {
    const std::string name = shard.is_string() ? shard.get<std::string>() : shard.dump();
    if (!IsPlainName(name) || !name.ends_with(".safetensors")) {
      return InputError(index_path.string(), ": ", Quoted(name),
                        " is not the plain name of a safetensors file");
    }
    names.insert(name);
  }
  return names;
}

absl::StatusOr<Missing> GatherWeights(const fs::path& snapshot, const Provider& provide) {
  KEEL_ASSIGN_OR_RETURN(const bool has_adapter, provide(kAdapterConfigFile));
  if (has_adapter) KEEL_RETURN_IF_ERROR(provide(kAdapterWeightsFile).status());
  KEEL_ASSIGN_OR_RETURN(const bool whole, provide(kWeights));
  if (whole) return std::nullopt;
  KEEL_ASSIGN_OR_RETURN(const bool sharded, provide(kWeightIndex));
  if (!sharded) return absl::StrCat("safetensors weights (", kWeights, " or ", kWeightIndex, ")");
  KEEL_ASSIGN_OR_RETURN(const auto shards, ReadShardNames(snapshot / kWeightIndex));
  for (const std::string& shard : shards) {
    KEEL_ASSIGN_OR_RETURN(const bool present, provide(shard));
    if (!present) return shard;
  }
  return std::nullopt;
}

// An adapter's weights are fetched for any purpose, because they tell which layers it adapts.
absl::StatusOr<Missing> GatherAdapter(const Provider& provide) {
  KEEL_RETURN_IF_ERROR(provide(kAdapterBaseFile).status());
  KEEL_ASSIGN_OR_RETURN(const bool has_weights, provide(kAdapterWeightsFile));
  return has_weights ? Missing() : Missing(kAdapterWeightsFile);
}

absl::StatusOr<Missing> Gather(const fs::path& snapshot, HubFiles files, const Provider& provide) {
  KEEL_ASSIGN_OR_RETURN(const bool has_config, provide(kConfig));
  KEEL_ASSIGN_OR_RETURN(const bool is_adapter, has_config ? false : provide(kAdapterConfigFile));
  if (!has_config && !is_adapter && files != HubFiles::kTokenizer) return std::string(kConfig);
  if (files != HubFiles::kConfig) {
    for (const char* name : kTokenizerFiles) KEEL_RETURN_IF_ERROR(provide(name).status());
    if (!has_config && !is_adapter && !Exists(snapshot / kTokenizer))
      return absl::StrCat(kConfig, " or ", kTokenizer);
    KEEL_RETURN_IF_ERROR(provide(kGenerationConfig).status());
    for (const char* name : kUnreadTokenizerFiles) KEEL_RETURN_IF_ERROR(provide(name).status());
  }
  if (is_adapter) return GatherAdapter(provide);
  return files == HubFiles::kWeights ? GatherWeights(snapshot, provide) : Missing();
}

}  // namespace

absl::StatusOr<ModelSnapshot> ModelSnapshot::Newest(RemoteRepository& remote,
                                                    const RepositoryCache& cache,
                                                    std::string_view revision, HubFiles files) {
  std::vector<std::string> names = {std::string(kConfig)};
  if (files == HubFiles::kTokenizer) names.emplace_back(kTokenizer);
  names.emplace_back(kAdapterConfigFile);
  for (const std::string& name : names) {
    KEEL_ASSIGN_OR_RETURN(const FileLookup found, remote.Find(revision, name));
    if (!found.file) continue;
    KEEL_RETURN_IF_ERROR(cache.Add(*found.file, remote));
    return ModelSnapshot(cache, found.file->commit, files);
  }
  return InputError("no such folder, and no such model or revision with a ", ListOf(names, "or"),
                    " on the hub");
}

ModelSnapshot::ModelSnapshot(const RepositoryCache& cache, std::string commit, HubFiles files)
    : cache_(&cache), commit_(std::move(commit)), files_(files), tree_(cache.Tree(commit_)) {}

absl::StatusOr<ModelSnapshot::Missing> ModelSnapshot::MissingFile() const {
  return Gather(folder(), files_, [&](std::string_view name) { return Holds(name); });
}

std::vector<std::string> ModelSnapshot::Gaps() const {
  std::vector<std::string> gaps;
  const absl::StatusOr<Missing> missing = Gather(folder(), files_, [&](std::string_view name) {
    const bool held = Holds(name);
    if (!held && !IsKnownAbsent(name)) gaps.emplace_back(name);
    return held;
  });
  // A full set of shards takes the place of the single file of weights.
  if (missing.ok() && !missing->has_value()) std::erase(gaps, kWeights);
  return gaps;
}

bool ModelSnapshot::IsUsable() const {
  const absl::StatusOr<Missing> missing = MissingFile();
  if (!missing.ok() || missing->has_value()) return false;
  return std::ranges::none_of(Gaps(), [&](const std::string& name) {
    if (files_ == HubFiles::kTokenizer && name == kTokenizer) return true;
    const auto is_it = [&](const char* file) { return name == file; };
    return IsKnownPresent(name) && std::ranges::any_of(kTokenizerFiles, is_it);
  });
}

absl::Status ModelSnapshot::Fill(RemoteRepository& remote) {
  const Provider download = [&](std::string_view name) { return Provide(name, remote); };
  KEEL_ASSIGN_OR_RETURN(const Missing missing, Gather(folder(), files_, download));
  if (missing) return InputError("the model on the hub has no ", *missing);
  return absl::OkStatus();
}

bool ModelSnapshot::IsKnownPresent(const std::string& name) const {
  return offered_.contains(name) || (tree_ && tree_->Has(name));
}

bool ModelSnapshot::IsKnownAbsent(std::string_view name) const {
  if (absent_.contains(std::string(name))) return true;
  return tree_ ? !tree_->Has(std::string(name)) : cache_->IsKnownAbsent(commit_, name);
}

absl::StatusOr<bool> ModelSnapshot::Provide(std::string_view name, RemoteRepository& remote) {
  if (Holds(name)) return true;
  if (IsKnownAbsent(name)) return false;
  KEEL_ASSIGN_OR_RETURN(const FileLookup found, remote.Find(commit_, name));
  if (found.file) {
    offered_.emplace(name);
    KEEL_RETURN_IF_ERROR(cache_->Add(*found.file, remote));
    return true;
  }
  if (IsKnownPresent(std::string(name))) {
    return RunError("the hub lists ", name, " but does not serve it");
  }
  if (found.surely_absent) {
    absent_.emplace(name);
    cache_->RecordAbsent(commit_, name);
  }
  return false;
}

}  // namespace keel
