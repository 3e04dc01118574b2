#include "framework/runtime/job/load_models.h"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "framework/input/chat/chat_template.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/runtime/checkpoint/open_model.h"
#include "framework/runtime/job/training_reference.h"

namespace keel {
namespace {

ModelOpener OpenerFor(const Job& job, HubFiles files) {
  return {files, job.settings.data.cache_folder};
}

std::string NoteOnUntying(std::string_view key) {
  return absl::StrCat(key,
                      " sets tie_word_embeddings, but its lm_head.weight differs from its "
                      "embedding table, so the two are left untied, as in transformers");
}

// Checks the sizes given beside model.path against the saved model. This lets a config that defines
// a model by its sizes be pointed at a model of those sizes, such as its own result.
absl::Status CheckRestated(const Json& restated, const ModelSource& model) {
  std::map<std::string, Json> actual = {{"name", model.type()}};
  std::vector<std::string> keys = {"path"};
  const Json flat = model.options().flatten();
  for (const auto& [pointer, value] : flat.items()) {
    actual[keys.emplace_back(absl::StrReplaceAll(pointer.substr(1), {{"/", "."}}))] = value;
  }
  for (const auto& [key, value] : restated.items()) {
    if (!actual.contains(key)) {
      return InputError("unknown key ", Quoted("model." + key), DidYouMean(key, keys));
    }
    if (actual[key] != value) {
      return InputError("model.", key, " disagrees with the model at model.path, which has ",
                        actual[key].dump(), "; a saved model's settings cannot be changed here");
    }
  }
  return absl::OkStatus();
}

// Replaces `source`, which is the job's model, with the one at reference.path if that is set.
absl::Status UseNamedReference(Job& job, Purpose purpose, HubFiles files, ModelSource& source) {
  const std::string& path = job.settings.model.reference_path;
  if (!path.empty()) {
    KEEL_ASSIGN_OR_RETURN(const OpenedModel opened,
                          OpenerFor(job, files).Open("reference.path", path));
    source = opened.source;
    if (source.was_untied()) job.notes.push_back(NoteOnUntying("reference.path"));
  } else if (job.settings.engine.loss.needs().teacher) {
    job.notes.emplace_back("without reference.path, the teacher is the model as it starts");
  } else if (purpose == Purpose::kEvaluate) {
    job.notes.emplace_back("without reference.path, the model is compared with itself");
  }
  return absl::OkStatus();
}

// If model.path was trained against a reference, replaces `source` with that reference and returns
// true.
absl::StatusOr<bool> UseTrainingReference(Job& job, ModelSource& source) {
  KEEL_ASSIGN_OR_RETURN(const auto found, TrainingReference::Find(job.settings));
  if (!found) return false;
  const std::string role = "the reference that " + found->run.string() + " trained against";
  if (found->from_sizes) {
    source = *found->from_sizes;
  } else {
    const ModelOpener opener = OpenerFor(job, HubFiles::kWeights);
    const std::string key = "reference.path is needed, since Keel cannot open " + role;
    KEEL_ASSIGN_OR_RETURN(OpenedModel opened, opener.Open(key, found->path));
    if (!found->adapter_path.empty()) {
      KEEL_ASSIGN_OR_RETURN(opened, opener.AddAdapter(opened, key, found->adapter_path));
    }
    source = opened.source;
  }
  KEEL_RETURN_IF_ERROR(found->CheckUnchanged(source, job.settings.data.cache_folder));
  job.settings.model.reference_path = found->path;
  job.notes.push_back("this uses " + role +
                      (found->from_sizes ? ": its random initial weights" : ""));
  return true;
}

// Applies [lora] to the model as it was opened.
absl::StatusOr<ModelSource> WithConfiguredAdapter(Job& job, OpenedModel model, Purpose purpose,
                                                  HubFiles files) {
  const LoraSettings& lora = job.settings.model.lora;
  if (!lora.path.empty()) {
    KEEL_ASSIGN_OR_RETURN(model, OpenerFor(job, files).AddAdapter(model, "lora.path", lora.path));
  }
  if (!model.note.empty()) job.notes.push_back(model.note);
  const ModelSource& source = model.source;
  if (source.adapter() == nullptr) {
    if (lora.rank == 0) return source;
    KEEL_ASSIGN_OR_RETURN(const LoraSpec spec, lora.SpecFor(source.architecture()->Build({})));
    return WithNewAdapter(source, model.path, spec);
  }
  KEEL_RETURN_IF_ERROR(
      lora.CheckAgrees(*source.adapter(), source.base()->architecture()->Build({})));
  if (purpose == Purpose::kTrain && model.adapter_dropout > 0 && !lora.ignores_dropout) {
    return InputError("the adapter has lora_dropout = ", model.adapter_dropout,
                      ", and Keel trains without dropout; lora.ignore_dropout=true accepts that");
  }
  return source;
}

}  // namespace

absl::Status FindModel(Job& job, Purpose purpose, HubFiles files) {
  const ModelSettings& settings = job.settings.model;
  OpenedModel opened;
  if (settings.from_sizes) {
    opened.source = *settings.from_sizes;
  } else {
    KEEL_ASSIGN_OR_RETURN(opened, OpenerFor(job, files).Open("model.path", settings.path));
    KEEL_RETURN_IF_ERROR(CheckRestated(*settings.restated, opened.source));
  }
  job.model_origin = opened.path;
  KEEL_ASSIGN_OR_RETURN(job.model, WithConfiguredAdapter(job, opened, purpose, files));
  std::ranges::copy(job.model.architecture()->notes(), std::back_inserter(job.notes));
  if (opened.source.is_text_part()) {
    job.notes.push_back(absl::StrCat("model.path is multimodal, and Keel loads and saves only its ",
                                     "language model, as a ", opened.source.type(), " model"));
  }
  if (job.model.was_untied()) job.notes.push_back(NoteOnUntying("model.path"));
  return absl::OkStatus();
}

absl::Status FindReference(Job& job, Purpose purpose, HubFiles files) {
  const std::string& path = job.settings.model.reference_path;
  if (!job.settings.engine.loss.uses_frozen_model()) {
    if (!path.empty()) job.notes.emplace_back("the loss has no use for reference.path");
    return absl::OkStatus();
  }
  ModelSource source = job.model.WithoutNewAdapter();
  bool is_from_training = false;
  if (purpose == Purpose::kEvaluate) {
    KEEL_ASSIGN_OR_RETURN(is_from_training, UseTrainingReference(job, source));
  }
  if (!is_from_training) KEEL_RETURN_IF_ERROR(UseNamedReference(job, purpose, files, source));
  job.reference_is_initial_model = !is_from_training && path.empty();
  if (source.is_classifier())
    return InputError("the reference is a reward model, and has no logits");
  KEEL_RETURN_IF_ERROR(GrowForAddedTokens(job, source, "reference"));
  job.reference = source.WithHeads(ScalarHead::kNone);
  const int64_t theirs = source.architecture()->shape().vocabulary;
  const int64_t ours = job.model.architecture()->shape().vocabulary;
  if (theirs == ours) return absl::OkStatus();
  return InputError("reference.path has a vocabulary of ", theirs, ", and the model one of ", ours);
}

absl::Status FitHeads(Job& job, Purpose purpose) {
  const LossSum& loss = job.settings.engine.loss;
  const bool generates = purpose == Purpose::kGenerate;
  const ScalarHead head = generates ? ScalarHead::kNone : loss.needs().scalar_head;
  if ((generates && job.model.is_classifier()) ||
      (job.samples() && head == ScalarHead::kAfterToken))
    return InputError("the model is a reward model, and has no logits to sample from");
  if (job.model.is_classifier() && head != ScalarHead::kAfterToken) {
    return InputError("model.path is a reward model, and has no logits for the loss ",
                      Quoted(loss.name()));
  }
  job.model = job.model.WithHeads(head);
  if (job.model.has_new_head())
    job.notes.emplace_back("the model has no scalar head, so it gets a new one");
  job.shapes = {job.model.architecture()->shape()};
  if (job.reference) job.shapes.push_back(job.reference->architecture()->shape());
  return absl::OkStatus();
}

absl::Status FitBalance(Job& job, Config& config) {
  const ModelShape& shape = job.shapes.front();
  BalanceSettings& balance = job.settings.engine.balance;
  if (shape.expert_layers == 0) {
    if (balance.coefficient == 0) return absl::OkStatus();
    return InputError("balance.coefficient is for a mixture of experts, and this model has none");
  }
  balance = BalanceSettings::Read(config.Section("balance"), shape.balance_coefficient);
  job.resolved_config = config.ResolvedToml();
  job.options = config.declarations();
  return absl::OkStatus();
}

absl::Status FindRewardModels(Job& job, HubFiles files) {
  for (const RewardSum::Member& member : job.settings.reward.members()) {
    if (ModelReward* reward = member.model())
      KEEL_RETURN_IF_ERROR(reward->Open(OpenerFor(job, files), job.shapes.front().vocabulary));
  }
  return absl::OkStatus();
}

absl::Status FindTokenizer(Job& job) {
  const DataSettings& data = job.settings.data;
  job.chat_template = data.chat_template;
  if (!data.chat_template.empty()) {
    if (job.chat_template.is_absolute() && !Exists(job.chat_template)) {
      return InputError("data.chat_template: there is no file or folder ", data.chat_template);
    }
    if (job.chat_template.is_relative() || IsFolder(job.chat_template)) {
      const auto folder = FindModelFolder(data.chat_template, HubFiles::kTokenizer);
      if (!folder.ok()) return WithContext(folder.status(), "data.chat_template");
      job.chat_template = *folder;
    }
    KEEL_RETURN_IF_ERROR(
        WithContext(ChatTemplate::Load({}, job.chat_template).status(), "data.chat_template"));
  }

  job.tokenizer_folder = job.model.folder();
  if (data.tokenizer.empty()) {
    // Saving a reward model needs the end token, and rows from the cache load no tokenizer.
    const bool wanted = job.settings.engine.loss.needs().scalar_head == ScalarHead::kAfterToken &&
                        !job.tokenizer_folder.empty() &&
                        Exists(job.tokenizer_folder / "tokenizer.json");
    return wanted ? job.GetTokenizer().status() : absl::OkStatus();
  }
  const auto folder = FindModelFolder(data.tokenizer, HubFiles::kTokenizer);
  if (!folder.ok()) return WithContext(folder.status(), "data.tokenizer");
  job.tokenizer_folder = *folder;
  return job.GetTokenizer().status();
}

absl::Status GrowForAddedTokens(Job& job, ModelSource& model, std::string_view role) {
  const int64_t vocabulary = model.architecture()->shape().vocabulary;
  int64_t needed = 0;
  for (const std::string& token : job.settings.data.added_tokens) {
    const absl::StatusOr<const Tokenizer*> tokenizer = job.GetTokenizer();
    if (!tokenizer.ok()) return WithContext(tokenizer.status(), "data.added_tokens");
    needed = std::max<int64_t>(needed, (*tokenizer)->Find(token).value_or(0) + 1);
  }
  if (needed <= vocabulary) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(model, model.WithVocabulary(needed));
  job.notes.push_back(absl::StrCat("data.added_tokens grows the ", role, "'s vocabulary from ",
                                   WithCommas(vocabulary), " to ", WithCommas(needed)));
  return absl::OkStatus();
}

}  // namespace keel
