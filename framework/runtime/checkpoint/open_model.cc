#include "framework/runtime/checkpoint/open_model.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "framework/input/tokenizer/files.h"
#include "framework/output/run_folder/attempt.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/checkpoint/checkpoint_model.h"

namespace keel {
namespace {

// A checkpoint's base may be such a checkpoint too, but moved folders could make that a circle.
constexpr int kDeepestBase = 16;

absl::StatusOr<Manifest> ReadManifestAsInput(const fs::path& folder) {
  absl::StatusOr<Manifest> manifest = Manifest::Read(folder);
  return manifest.ok() ? manifest : InputError(manifest.status().message());
}

bool HoldsWholeModel(const fs::path& folder) {
  return Exists(folder / "config.json") && WeightFilesOf(folder).ok();
}

absl::StatusOr<OpenedModel> OpenBaseAt(const std::string& path, const ModelOpener& opener,
                                       const fs::path& trained, const BaseModel& recorded) {
  const std::string role = "the base model of " + trained.string();
  constexpr std::string_view kAdvice =
      ". To name the base yourself, give it as model.path and an adapter as lora.path, or use "
      "`keel export --base`";
  if (path.empty()) return InputError(role, " is not recorded", kAdvice);
  if (opener.depth == kDeepestBase) return InputError(role, " is its own base", kAdvice);
  const ModelOpener inner = {opener.files, opener.cache_folder, "", opener.depth + 1};
  absl::StatusOr<OpenedModel> base = inner.Open(role, path);
  if (!base.ok() && opener.depth > 0) return base;
  if (!base.ok())
    return absl::Status(base.status().code(), absl::StrCat(base.status().message(), kAdvice));
  if (recorded.digest.empty() || opener.files != HubFiles::kWeights) return base;
  KEEL_ASSIGN_OR_RETURN(const std::string digest,
                        base->source.WeightsDigest(recorded.seed, opener.cache_folder));
  if (digest == recorded.digest) return base;
  return InputError(path, " has other weights than ", role, " had in training", kAdvice);
}

// If the base was the final model of a run, extending that run has moved it into an attempt-N/.
absl::StatusOr<OpenedModel> OpenBase(const ModelOpener& opener, const fs::path& trained,
                                     const BaseModel& recorded) {
  if (!opener.moved_base.empty()) return OpenBaseAt(opener.moved_base, opener, trained, recorded);
  absl::StatusOr<OpenedModel> base = OpenBaseAt(recorded.path, opener, trained, recorded);
  const fs::path run = RunOfModel(recorded.path);
  if (base.ok() || run.empty() || recorded.digest.empty()) return base;
  for (const fs::path& replaced : ReplacedModelsOfRun(run)) {
    if (auto earlier = OpenBaseAt(replaced, opener, trained, recorded); earlier.ok())
      return earlier;
  }
  return base;
}

std::string NoteOnTokenizer(const fs::path& adapter) {
  const auto is_present = [&](const char* name) { return Exists(adapter / name); };
  if (is_present("tokenizer.json") || std::ranges::none_of(kTokenizerFiles, is_present)) return "";
  return absl::StrCat(adapter.string(), " has no tokenizer.json, so the base model's tokenizer ",
                      "and chat template are used; data.chat_template can name the adapter's");
}

absl::StatusOr<OpenedModel> Adapted(const OpenedModel& base, const StoredAdapter& adapter) {
  if (base.source.adapter() != nullptr) {
    return InputError(
        base.path, " is an adapter, so it cannot be the base of the adapter in ",
        adapter.weights.folder.string(),
        ". Clear one of them, as `lora.path=` does, or merge the first with `keel export`");
  }
  KEEL_ASSIGN_OR_RETURN(ModelSource source, adapter.On(base.source, base.path));
  return OpenedModel{.source = std::move(source),
                     .adapter_dropout = adapter.config.dropout,
                     .note = NoteOnTokenizer(adapter.weights.folder)};
}

// As in transformers, a model in the adapter's own folder is its base.
absl::StatusOr<OpenedModel> OpenWithOwnBase(const ModelOpener& opener, const fs::path& folder,
                                            const std::string& path) {
  KEEL_ASSIGN_OR_RETURN(const StoredAdapter adapter, opener.OpenAdapter("", folder));
  OpenedModel base = {.path = path};
  if (opener.moved_base.empty() && HoldsWholeModel(folder)) {
    KEEL_ASSIGN_OR_RETURN(base.source, ModelSource::Open(folder));
  } else {
    KEEL_ASSIGN_OR_RETURN(
        base, OpenBase(opener, folder, {adapter.config.base_path, adapter.base_digest}));
  }
  return Adapted(base, adapter);
}

absl::StatusOr<ModelSource> OpenPartlyFrozen(const ModelOpener& opener, const fs::path& folder,
                                             const TrainedWeights& weights,
                                             const BaseModel& recorded) {
  KEEL_ASSIGN_OR_RETURN(const ModelSource described, ModelSource::Open(weights.folder));
  OpenedModel base;
  if (recorded.path.empty()) {
    const auto random = [seed = recorded.seed](const Architecture& /*architecture*/,
                                               const WeightExceptions& /*exceptions*/) {
      return RandomWeights(seed);
    };
    base.source = described.WithWeights(random, recorded.digest);
  } else {
    KEEL_ASSIGN_OR_RETURN(base, OpenBase(opener, folder, recorded));
  }
  return CombineWithBase(base.source, base.path, described.config(), weights);
}

absl::StatusOr<OpenedModel> OpenFolder(const ModelOpener& opener, const fs::path& folder,
                                       const std::string& path) {
  // A folder with both a model and an adapter stands for the model alone when it is a base.
  const bool is_plain_base = opener.depth > 0 && HoldsWholeModel(folder);
  if (!is_plain_base &&
      HoldsAdapter(IsCheckpointFolder(folder) ? folder / kModelFilesPrefix : folder))
    return OpenWithOwnBase(opener, folder, path);
  OpenedModel opened;
  if (!IsCheckpointFolder(folder)) {
    KEEL_ASSIGN_OR_RETURN(opened.source, ModelSource::Open(folder));
    return opened;
  }
  KEEL_ASSIGN_OR_RETURN(const Manifest manifest, ReadManifestAsInput(folder));
  const TrainedWeights weights = WeightsOfCheckpoint(folder, manifest);
  KEEL_ASSIGN_OR_RETURN(opened.source,
                        manifest.base ? OpenPartlyFrozen(opener, folder, weights, *manifest.base)
                                      : WholeModelOf(weights));
  return opened;
}

}  // namespace

absl::StatusOr<OpenedModel> ModelOpener::Open(std::string_view key, const std::string& path) const {
  const absl::StatusOr<fs::path> folder = FindModelFolder(path, files);
  if (!folder.ok()) return WithContext(folder.status(), key);
  const std::string recorded = fs::path(path).is_relative() ? path : folder->string();
  KEEL_ASSIGN_OR_RETURN(OpenedModel opened, OpenFolder(*this, *folder, recorded));
  opened.path = recorded;
  return opened;
}

absl::StatusOr<StoredAdapter> ModelOpener::OpenAdapter(std::string_view key,
                                                       const std::string& path) const {
  const absl::StatusOr<fs::path> folder = FindModelFolder(path, files);
  if (!folder.ok()) return WithContext(folder.status(), key);
  if (HoldsAdapter(*folder)) return StoredAdapter::Open(*folder);
  if (IsCheckpointFolder(*folder)) {
    KEEL_ASSIGN_OR_RETURN(const Manifest manifest, ReadManifestAsInput(*folder));
    const TrainedWeights weights = WeightsOfCheckpoint(*folder, manifest);
    if (HoldsAdapter(weights.folder)) return StoredAdapter::Of(weights);
  }
  return InputError(key, ": ", path, " holds no adapter");
}

absl::StatusOr<OpenedModel> ModelOpener::AddAdapter(const OpenedModel& base, std::string_view key,
                                                    const std::string& path) const {
  KEEL_ASSIGN_OR_RETURN(const StoredAdapter adapter, OpenAdapter(key, path));
  return Adapted(base, adapter);
}

}  // namespace keel
