#include "framework/runtime/weights/model_source.h"

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/digest.h"
#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/cache/file_digests.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/weights/grown_weights.h"
#include "framework/training/adapters/freeze.h"
#include "framework/training/architecture/name_patterns.h"
#include "framework/training/architecture/scalar_head.h"

namespace keel {
namespace {

// transformers has no class with both an LM head and a scalar head, so this key in config.json
// marks such a model.
constexpr const char* kBothHeads = "keel_scalar_head";

}  // namespace

absl::StatusOr<fs::path> FindModelFolder(const std::string& path_or_id, HubFiles files) {
  fs::path path = path_or_id;
  if (path.is_relative()) return FetchHubModel(path_or_id, files);
  if (!Exists(path)) return InputError("there is no folder ", path_or_id);
  if (!IsFolder(path)) return InputError(path_or_id, " is a file; name its folder");
  if (IsRunFolder(path)) return FinishedModelOfRun(path);
  return path;
}

absl::StatusOr<ModelSource> ModelSource::Open(const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(Json json, ReadJsonObject(folder / "config.json"));
  KEEL_ASSIGN_OR_RETURN(ModelSource source, FromConfig(folder, json));
  if (source.architecture_->shape().tied && StoresUntiedHead(folder, *source.architecture_)) {
    json["tie_word_embeddings"] = false;
    KEEL_ASSIGN_OR_RETURN(source, FromConfig(folder, std::move(json)));
    source.was_untied_ = true;
  }
  return source;
}

absl::StatusOr<ModelSource> ModelSource::FromConfig(const fs::path& folder, Json json) {
  const fs::path file = folder / "config.json";
  Config config = Config::FromJson(json, file);
  Options options = config.Section("");
  const std::string type = options.String("model_type", "", "");
  if (type.empty()) options.Refuse("model_type", "is missing");
  if (options.Has("quantization_config")) options.Refuse("quantization_config", "is not supported");
  if (options.Has("is_causal") && json.value("is_causal", Json()) != Json(true))
    options.Refuse("is_causal", "is not supported, because Keel's attention is always causal");
  if (options.Has("per_layer_config")) options.Refuse("per_layer_config", "is not supported");
  KEEL_RETURN_IF_ERROR(config.CheckValues());

  auto architecture = Registry<Architecture>::Make(type, options);
  if (!architecture.ok()) {
    return WithContext(architecture.status(), file.string() + ": unsupported architecture");
  }
  KEEL_RETURN_IF_ERROR(config.CheckValues());
  if (const auto text_model = (*architecture)->TextModelConfig(json.dump())) {
    KEEL_ASSIGN_OR_RETURN(ModelSource source, FromConfig(folder, Json::parse(*text_model)));
    source.is_text_part_ = true;
    return source;
  }
  ModelSource source;
  source.architecture_ = *std::move(architecture);
  source.folder_ = folder;
  source.config_ = std::make_shared<Json>(std::move(json));
  source.options_ = std::make_shared<Json>(config.ResolvedJson(""));
  return source;
}

ModelSource ModelSource::FromSizes(const std::string& type,
                                   std::shared_ptr<const Architecture> architecture, Json options) {
  options["model_type"] = type;
  options["architectures"] = Json::array({architecture->class_name()});
  ModelSource source;
  source.architecture_ = std::move(architecture);
  source.config_ = source.options_ = std::make_shared<Json>(std::move(options));
  return source;
}

ModelSource ModelSource::WithHeads(ScalarHead head) const {
  const std::string weight(kScalarHeadWeight);
  Json config = *config_;
  const bool has_both = config.erase(kBothHeads) > 0;

  ModelSource changed = *this;
  if (before_growth_) {
    changed.before_growth_ = std::make_shared<const ModelSource>(before_growth_->WithHeads(head));
  }
  if (head == ScalarHead::kNone) {
    if (has_both) changed.exceptions_.unused.insert(weight);
  } else {
    changed.architecture_ = WithScalarHead(architecture_, head == ScalarHead::kBeforeToken);
    config["architectures"] = Json::array({changed.architecture_->class_name()});
    if (!has_both && !is_classifier()) changed.exceptions_.made.insert(weight);
  }
  if (head == ScalarHead::kBeforeToken) config[kBothHeads] = true;
  if (head == ScalarHead::kAfterToken) {
    changed.exceptions_.unused.emplace(kHeadWeight);
    config["id2label"] = {{"0", "LABEL_0"}};
    config["label2id"] = {{"LABEL_0", 0}};
  }
  changed.config_ = std::make_shared<Json>(std::move(config));
  return changed;
}

ModelSource ModelSource::WithOwnHeads() const {
  if (is_classifier()) return WithHeads(ScalarHead::kAfterToken);
  return WithHeads(config_->contains(kBothHeads) ? ScalarHead::kBeforeToken : ScalarHead::kNone);
}

absl::StatusOr<ModelSource> ModelSource::WithVocabulary(int64_t size) const {
  Json config = *config_;
  config["vocab_size"] = size;
  KEEL_ASSIGN_OR_RETURN(ModelSource grown, FromConfig(folder_, std::move(config)));
  if (grown.architecture_->shape().vocabulary != size) {
    return InputError("the architecture ", type(), " has no vocab_size, so it cannot grow");
  }
  grown.before_growth_ = std::make_shared<const ModelSource>(*this);
  grown.was_untied_ = was_untied_;
  grown.adapter_ = adapter_;
  grown.adapter_is_new_ = adapter_is_new_;
  grown.base_ = base_;
  grown.base_path_ = base_path_;
  return grown;
}

ModelSource ModelSource::WithWeights(WeightOpener open, std::string digest) const {
  ModelSource changed = *this;
  changed.open_weights_ = std::move(open);
  changed.weights_digest_ = [digest = std::move(digest)](uint64_t /*seed*/,
                                                         const fs::path& /*cache_folder*/) {
    return digest;
  };
  return changed;
}

absl::StatusOr<ModelSource> ModelSource::OnBase(const ModelSource& base, std::string base_path,
                                                const fs::path& folder, Json config,
                                                WeightOpener open, std::string own_digest) {
  KEEL_ASSIGN_OR_RETURN(ModelSource source, FromConfig(base.folder_, std::move(config)));
  source.folder_ = folder;
  source.was_untied_ = base.was_untied_;
  source.base_ = std::make_shared<const ModelSource>(base);
  source.base_path_ = std::move(base_path);
  source.open_weights_ = std::move(open);
  source.weights_digest_ = [under = source.base_, own = std::move(own_digest)](
                               uint64_t seed,
                               const fs::path& cache_folder) -> absl::StatusOr<std::string> {
    KEEL_ASSIGN_OR_RETURN(const std::string digest, under->WeightsDigest(seed, cache_folder));
    return own.empty() ? digest : Digest().Add(digest).Add(own).Hex();
  };
  return source;
}

ModelSource ModelSource::WithAdapter(LoraSpec spec, bool is_new) const {
  ModelSource changed = *this;
  changed.adapter_ = std::make_shared<const LoraSpec>(std::move(spec));
  changed.adapter_is_new_ = is_new;
  return changed;
}

ModelSource ModelSource::WithoutNewAdapter() const {
  ModelSource changed = *this;
  if (std::exchange(changed.adapter_is_new_, false)) changed.adapter_ = nullptr;
  return changed;
}

ModelSource ModelSource::WithFrozen(std::vector<std::string> patterns) const {
  ModelSource changed = *this;
  changed.frozen_patterns_ = std::move(patterns);
  return changed;
}

std::shared_ptr<const Architecture> ModelSource::architecture() const {
  if (adapter_) return WithLora(architecture_, *adapter_);
  return frozen_patterns_.empty() ? architecture_
                                  : keel::WithFrozen(architecture_, frozen_patterns_);
}

const fs::path& ModelSource::generation_folder() const {
  return base_ && !Exists(folder_ / "generation_config.json") ? base_->generation_folder()
                                                              : folder_;
}

absl::StatusOr<ModelSource> ModelSource::Pinned(uint64_t seed, const fs::path& cache_folder) const {
  KEEL_ASSIGN_OR_RETURN(WeightSource weights, OpenWeights(seed));
  KEEL_ASSIGN_OR_RETURN(std::string digest, WeightsDigest(seed, cache_folder));
  return WithWeights([opened = std::move(weights)](const Architecture& /*architecture*/,
                                                   const WeightExceptions& /*exceptions*/)
                         -> absl::StatusOr<WeightSource> { return opened; },
                     std::move(digest));
}

bool ModelSource::is_classifier() const {
  return absl::StrContains(config_->value("architectures", Json()).dump(), kClassifierSuffix);
}

std::string ModelSource::type() const { return config_->at("model_type"); }

std::optional<TokenId> ModelSource::end_token() const {
  Json id = config_->value("eos_token_id", Json());
  if (id.is_array() && !id.empty()) id = id.front();
  return id.is_number_integer() ? std::optional(id.get<TokenId>()) : std::nullopt;
}

int64_t ModelSource::CountWeights() const {
  const Model model = architecture()->Build({});
  int64_t count = 0;
  for (const Parameter& parameter : model.parameters()) count += parameter.local_size();
  return count;
}

int64_t ModelSource::CountTrainedWeights() const {
  const Model model = architecture()->Build({});
  int64_t count = 0;
  for (const Parameter* parameter : TrainedParameters(model)) count += parameter->local_size();
  return count;
}

absl::StatusOr<WeightSource> ModelSource::OpenWeights(uint64_t seed) const {
  KEEL_ASSIGN_OR_RETURN(WeightSource stored, OpenStoredWeights(seed));
  return adapter_is_new_ ? WithNewFactors(std::move(stored), seed) : stored;
}

absl::StatusOr<WeightSource> ModelSource::OpenStoredWeights(uint64_t seed) const {
  WeightExceptions exceptions = exceptions_;
  exceptions.seed = seed;
  if (open_weights_) return open_weights_(*architecture_, exceptions);
  if (before_growth_) {
    KEEL_ASSIGN_OR_RETURN(WeightSource weights, before_growth_->OpenWeights(seed));
    return WithNewRows(std::move(weights), *before_growth_->architecture());
  }
  if (folder_.empty()) return RandomWeights(seed);
  return keel::OpenWeights(folder_, *architecture_, exceptions);
}

absl::StatusOr<std::string> ModelSource::WeightsDigest(uint64_t seed,
                                                       const fs::path& cache_folder) const {
  if (open_weights_) return weights_digest_(seed, cache_folder);
  if (before_growth_) return before_growth_->WeightsDigest(seed, cache_folder);
  if (folder_.empty()) return absl::StrCat("new from seed ", seed);
  KEEL_ASSIGN_OR_RETURN(const std::set<fs::path> paths, WeightFilesOf(folder_));
  const FileDigests files(cache_folder / "digests");
  Digest digest;
  for (const fs::path& path : paths) {
    KEEL_ASSIGN_OR_RETURN(const std::string contents,
                          cache_folder.empty() ? DigestOfFile(path) : files.Of(path));
    digest.Add(contents);
  }
  return digest.Hex();
}

}  // namespace keel
