#include "framework/runtime/job/choose_trained.h"

#include <algorithm>

#include "framework/output/run_folder/model_paths.h"
#include "framework/training/architecture/name_patterns.h"

namespace keel {
namespace {

absl::Status ApplyFreeze(Job& job) {
  const std::vector<std::string>& patterns = job.settings.loop.freeze;
  if (patterns.empty()) return absl::OkStatus();
  if (job.model.adapter() != nullptr) {
    return InputError(
        "trainer.freeze cannot be used with an adapter, which freezes the base model ",
        "anyway; lora.targets chooses the layers to train");
  }
  KEEL_RETURN_IF_ERROR(
      CheckPatternsMatch("trainer.freeze", patterns, job.model.architecture()->Build({})));
  job.model = job.model.WithFrozen(patterns);
  return absl::OkStatus();
}

// A new weight that stayed frozen would never get a useful value.
absl::Status CheckNewWeightsAreTrained(const Job& job, const Model& model) {
  if (job.model.has_new_head() && model.scalar_head()->front()->frozen)
    return InputError("trainer.freeze matches the scalar head, which is new");
  if (!job.model.has_grown()) return absl::OkStatus();
  for (const Bundle* table : {&model.bundles().front(), model.head()}) {
    if (table == nullptr || !table->front()->frozen) continue;
    const std::string module = ModuleOf(table->front()->name);
    return InputError("data.added_tokens adds rows to ", module, ", so that must be trained; ",
                      job.model.adapter() != nullptr
                          ? "list the embedding and the output head in lora.modules_to_save"
                          : "take it out of trainer.freeze");
  }
  return absl::OkStatus();
}

absl::StatusOr<BaseModel> BaseOf(const Job& job) {
  const uint64_t seed = job.settings.run.seed;
  const bool adapts = job.model.adapter() != nullptr;
  const ModelSource& base = adapts ? *job.model.base() : job.model;
  KEEL_ASSIGN_OR_RETURN(std::string digest,
                        base.WeightsDigest(seed, job.settings.data.cache_folder));
  return BaseModel{adapts ? job.model.base_path() : job.model_origin, std::move(digest), seed};
}

}  // namespace

absl::Status ChooseTrainedParameters(Job& job, Purpose purpose) {
  KEEL_RETURN_IF_ERROR(ApplyFreeze(job));
  const Model model = job.model.architecture()->Build({});
  if (TrainedParameters(model).empty()) return InputError("trainer.freeze leaves nothing to train");
  job.trained_share = TrainedShare::Of(model);
  if (purpose == Purpose::kEvaluate) return absl::OkStatus();
  KEEL_RETURN_IF_ERROR(CheckNewWeightsAreTrained(job, model));
  for (const ParameterGroup& group : job.settings.optimizer.groups)
    KEEL_RETURN_IF_ERROR(CheckPatternsMatch(group.key + ".match", group.patterns, model));
  if (purpose == Purpose::kTrain && std::ranges::any_of(model.parameters(), &Parameter::frozen)) {
    KEEL_ASSIGN_OR_RETURN(job.base, BaseOf(job));
    if (!job.base->path.empty() && IsCheckpointFolder(job.base->path)) {
      job.notes.push_back(absl::StrCat("the frozen weights stay in ", job.base->path,
                                       ", which its run may delete; `keel export` makes a copy ",
                                       "that is safer as model.path"));
    }
  }
  return absl::OkStatus();
}

absl::Status PinFrozenWeights(Job& job) {
  if (!job.base || job.model.adapter() != nullptr) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(job.model,
                        job.model.Pinned(job.settings.run.seed, job.settings.data.cache_folder));
  return absl::OkStatus();
}

}  // namespace keel
