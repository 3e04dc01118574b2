#include "framework/input/hub/hub.h"

#include <functional>
#include <optional>
#include <set>
#include <string>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/address.h"
#include "framework/input/hub/http.h"
#include "framework/input/hub/names.h"
#include "framework/input/hub/remote_repository.h"
#include "framework/input/hub/repository_cache.h"
#include "framework/input/hub/settings.h"
#include "framework/input/tokenizer/files.h"

namespace keel {
namespace {

constexpr std::string_view kConfig = "config.json";
constexpr std::string_view kGenerationConfig = "generation_config.json";
constexpr std::string_view kWeights = "model.safetensors";
constexpr std::string_view kWeightIndex = "model.safetensors.index.json";

// A Provider tries to make a file available in the snapshot, and returns whether it is there.
using Provider = std::function<absl::StatusOr<bool>(std::string_view name)>;

// A description of a required file that a snapshot lacks, or nullopt if it lacks none.
using Missing = std::optional<std::string>;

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
  // The code that opens the model refuses a PEFT adapter, and must find this file to do so.
  KEEL_RETURN_IF_ERROR(provide("adapter_config.json").status());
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

absl::StatusOr<Missing> Gather(const fs::path& snapshot, HubFiles files, const Provider& provide) {
  KEEL_ASSIGN_OR_RETURN(const bool has_config, provide(kConfig));
  if (!has_config) return std::string(kConfig);
  if (files == HubFiles::kConfig) return std::nullopt;
  for (const char* name : kTokenizerFiles) KEEL_RETURN_IF_ERROR(provide(name).status());
  KEEL_RETURN_IF_ERROR(provide(kGenerationConfig).status());
  if (files == HubFiles::kTokenizer) return std::nullopt;
  return GatherWeights(snapshot, provide);
}

// Returns the revision's snapshot if every file is either cached or known to be absent from the
// hub.
std::optional<fs::path> CompleteSnapshot(const RepositoryCache& cache, HubFiles files) {
  const std::optional<std::string> commit = cache.Commit();
  if (!commit) return std::nullopt;
  const fs::path snapshot = cache.Snapshot(*commit);
  bool certain = true;
  const absl::StatusOr<Missing> missing = Gather(snapshot, files, [&](std::string_view name) {
    const bool held = Exists(snapshot / name);
    certain = certain && (held || cache.IsKnownAbsent(*commit, name));
    return held;
  });
  return certain && missing.ok() && !missing->has_value() ? std::optional(snapshot) : std::nullopt;
}

absl::StatusOr<fs::path> OfflineSnapshot(const HubSettings& settings, const RepositoryCache& cache,
                                         HubFiles files) {
  const std::optional<std::string> commit = cache.Commit();
  if (!commit) {
    return InputError("no such folder, and no such model in the cache ", settings.cache.string(),
                      "; unset HF_HUB_OFFLINE to download it");
  }
  fs::path snapshot = cache.Snapshot(*commit);
  const auto is_held = [&](std::string_view name) { return Exists(snapshot / name); };
  KEEL_ASSIGN_OR_RETURN(const Missing missing, Gather(snapshot, files, is_held));
  if (!missing) return snapshot;
  return InputError("the cached copy has no ", *missing, "; unset HF_HUB_OFFLINE to download more");
}

absl::StatusOr<fs::path> DownloadSnapshot(RemoteRepository& remote, const RepositoryCache& cache,
                                          std::string_view revision, HubFiles files) {
  // The first response pins the commit, in case the branch moves during the download.
  KEEL_ASSIGN_OR_RETURN(const std::optional<RemoteFile> config, remote.Find(revision, kConfig));
  if (!config)
    return InputError(
        "no such folder, and no such model or revision with a config.json on the hub");
  KEEL_RETURN_IF_ERROR(cache.Add(*config, remote));
  const std::string& commit = config->commit;
  fs::path snapshot = cache.Snapshot(commit);

  const Provider download = [&](std::string_view name) -> absl::StatusOr<bool> {
    if (Exists(snapshot / name)) return true;
    if (cache.IsKnownAbsent(commit, name)) return false;
    KEEL_ASSIGN_OR_RETURN(const std::optional<RemoteFile> file, remote.Find(commit, name));
    if (!file) {
      cache.RecordAbsent(commit, name);
      return false;
    }
    KEEL_RETURN_IF_ERROR(cache.Add(*file, remote));
    return true;
  };
  KEEL_ASSIGN_OR_RETURN(const Missing missing, Gather(snapshot, files, download));
  if (missing) return InputError("the model on the hub has no ", *missing);
  // Update the ref last, so that after a failed download it still points to the previous snapshot.
  KEEL_RETURN_IF_ERROR(cache.SetCommit(commit));
  return snapshot;
}

absl::StatusOr<fs::path> Fetch(std::string_view id, HubFiles files) {
  KEEL_ASSIGN_OR_RETURN(const Repository model, ParseModelAddress(id));
  KEEL_ASSIGN_OR_RETURN(const HubSettings settings, HubSettings::FromEnvironment());
  const RepositoryCache cache(settings.cache, model);
  if (settings.offline || !CanDownload()) {
    absl::StatusOr<fs::path> cached = OfflineSnapshot(settings, cache, files);
    if (cached.ok() || settings.offline) return cached;
  }
  if (std::optional<fs::path> snapshot = CompleteSnapshot(cache, files))
    return *std::move(snapshot);

  RemoteRepository remote(settings, model);
  absl::StatusOr<fs::path> snapshot = DownloadSnapshot(remote, cache, model.revision, files);
  if (snapshot.ok() || IsInputError(snapshot.status())) return snapshot;
  const bool usable_offline = OfflineSnapshot(settings, cache, files).ok();
  return RunError("cannot download it from the hub: ", snapshot.status().message(),
                  usable_offline ? "; set HF_HUB_OFFLINE=1 to use the cached copy" : "");
}

}  // namespace

absl::StatusOr<fs::path> FetchHubModel(std::string_view id, HubFiles files) {
  absl::StatusOr<fs::path> snapshot = Fetch(id, files);
  if (!snapshot.ok()) return WithContext(snapshot.status(), Printable(id));
  return snapshot;
}

}  // namespace keel
