// A model that a config names, either as a Hugging Face folder or by its sizes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/json.h"
#include "framework/input/data/example.h"
#include "framework/input/hub/hub.h"
#include "framework/runtime/weights/weight_files.h"
#include "framework/training/adapters/lora.h"
#include "framework/training/architecture/model.h"
#include "framework/training/architecture/weight_source.h"
#include "framework/training/objective/loss.h"

namespace keel {

// Returns the Hugging Face folder for a hub id, a model folder or a run folder. For a hub id, it
// downloads `files` if needed. A local path must be absolute.
absl::StatusOr<fs::path> FindModelFolder(const std::string& path_or_id, HubFiles files);

class ModelSource {
 public:
  // Reads config.json. If that ties the head to the embedding table but the folder holds a
  // different head, the model is untied, as in transformers. No other weights are read.
  static absl::StatusOr<ModelSource> Open(const fs::path& folder);
  // Describes a model with random weights. `options` holds the options that `architecture`, which
  // is registered as `type`, has declared.
  static ModelSource FromSizes(const std::string& type,
                               std::shared_ptr<const Architecture> architecture, Json options);

  // Returns this model with the heads that a loss needs. If the saved weights lack a scalar head
  // that is needed, it is initialised at random.
  ModelSource WithHeads(ScalarHead head) const;
  // Returns this model with the heads that its config.json names.
  ModelSource WithOwnHeads() const;
  bool has_new_head() const { return !folder_.empty() && !exceptions_.made.empty(); }

  // Returns this model with a larger vocabulary. This must be called before WithHeads.
  absl::StatusOr<ModelSource> WithVocabulary(int64_t size) const;
  bool has_grown() const { return before_growth_ != nullptr; }

  // Returns this model with weights from elsewhere than its folder. OpenWeights then calls `open`,
  // and WeightsDigest returns `digest`.
  using WeightOpener =
      std::function<absl::StatusOr<WeightSource>(const Architecture&, const WeightExceptions&)>;
  ModelSource WithWeights(WeightOpener open, std::string digest) const;
  // Describes a model that has most of its weights from `base`, which is at `base_path`. `open`
  // gives all of them. `own_digest` identifies the others, and is empty if there are none.
  static absl::StatusOr<ModelSource> OnBase(const ModelSource& base, std::string base_path,
                                            const fs::path& folder, Json config, WeightOpener open,
                                            std::string own_digest);

  // Returns this model with a LoRA adapter. Unless it is new, the weights must include its factors.
  ModelSource WithAdapter(LoraSpec spec, bool is_new) const;
  // A new adapter changes nothing yet, so this is the same model at less cost.
  ModelSource WithoutNewAdapter() const;
  // Returns this model with the parameters frozen that match one of the patterns.
  ModelSource WithFrozen(std::vector<std::string> patterns) const;

  // Returns this model with its weights opened now, so that they stay the same if its folder moves
  // or if a later call gives another seed. The result's heads must not be changed.
  absl::StatusOr<ModelSource> Pinned(uint64_t seed, const fs::path& cache_folder) const;

  // The result includes the heads, the adapter and which parameters are frozen.
  std::shared_ptr<const Architecture> architecture() const;
  // Null if the model has no adapter.
  const LoraSpec* adapter() const { return adapter_.get(); }
  // These are null and empty unless the model comes from OnBase.
  const ModelSource* base() const { return base_.get(); }
  const std::string& base_path() const { return base_path_; }
  // The folder with the tokenizer. It is empty for a model that is made from sizes.
  const fs::path& folder() const { return folder_; }
  // The folder with generation_config.json, which for an adapter is usually the base's.
  const fs::path& generation_folder() const;
  // The folder's config.json, or one that describes the sizes.
  const Json& config() const { return *config_; }
  // The architecture's options, with their defaults filled in.
  const Json& options() const { return *options_; }

  // Whether Open overruled the folder's tie_word_embeddings. config() and options() then say false.
  bool was_untied() const { return was_untied_; }
  // Whether the folder holds a multimodal model, of which this is the language model.
  bool is_text_part() const { return is_text_part_; }
  bool is_classifier() const;
  std::string type() const;
  std::optional<TokenId> end_token() const;
  int64_t CountWeights() const;
  int64_t CountTrainedWeights() const;

  // Opens the folder's weights and checks them against the architecture. A model that is made from
  // sizes gets random weights from `seed`.
  absl::StatusOr<WeightSource> OpenWeights(uint64_t seed) const;

  // Returns a string that identifies the weights. Each file is hashed once, and its digest is
  // cached in `cache_folder`, unless that is empty.
  absl::StatusOr<std::string> WeightsDigest(uint64_t seed, const fs::path& cache_folder) const;

 private:
  static absl::StatusOr<ModelSource> FromConfig(const fs::path& folder, Json json);
  absl::StatusOr<WeightSource> OpenStoredWeights(uint64_t seed) const;

  std::shared_ptr<const Architecture> architecture_;  // With its heads, and nothing else.
  std::shared_ptr<const LoraSpec> adapter_;
  bool adapter_is_new_ = false;
  std::vector<std::string> frozen_patterns_;
  std::shared_ptr<const ModelSource> base_;
  std::string base_path_;
  fs::path folder_;
  std::shared_ptr<const Json> config_;
  std::shared_ptr<const Json> options_;
  WeightExceptions exceptions_;
  WeightOpener open_weights_;  // These two are set only by WithWeights and OnBase.
  std::function<absl::StatusOr<std::string>(uint64_t, const fs::path&)> weights_digest_;
  std::shared_ptr<const ModelSource> before_growth_;  // Set by WithVocabulary.
  bool was_untied_ = false;
  bool is_text_part_ = false;
};

}  // namespace keel
