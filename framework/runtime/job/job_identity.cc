#include "framework/runtime/job/job_identity.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"
#include "framework/input/data/cache/file_digests.h"
#include "framework/input/data/content_digest.h"
#include "framework/runtime/job/exact_mode.h"

namespace keel {
namespace {

using Keys = std::initializer_list<std::string_view>;

bool StartsWithAny(std::string_view key, Keys starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return key.starts_with(start); });
}

// A reward's file may move, as a model's may, and its interpreter and time limit decide nothing.
bool LocatesReward(std::string_view key) {
  const auto ends_key = [&](std::string_view end) { return key.ends_with(end); };
  return key.starts_with("reward.") &&
         std::ranges::any_of(Keys{".function", ".path", ".python", ".timeout_seconds"}, ends_key);
}

bool DecidesSamples(std::string_view key) {
  return StartsWithAny(key, {"reward.", "sample."}) && !LocatesReward(key) &&
         !StartsWithAny(key, {"sample.eval.", "sample.cache_gib", "sample.max_sequences",
                              "sample.logged_prompts", "sample.held_out"});
}

bool DecidesNumbers(std::string_view key) {
  return StartsWithAny(key, {"loss.", "balance.", "trainer.", "optimizer.", "run.seed", "run.dtype",
                             "data.shuffle", "data.weights"}) &&
         !StartsWithAny(
             key, {"trainer.steps", "trainer.epochs", "trainer.micro_batch_tokens", "trainer.eval_",
                   "trainer.head_", "trainer.cache_reference", "trainer.best_",
                   "trainer.early_stopping_", "trainer.freeze", "optimizer.offload"});
}

// Paths may differ between hosts. What they point to is compared in other ways, such as by digest.
bool MayDifferBetweenHosts(std::string_view key) {
  return LocatesReward(key) ||
         StartsWithAny(
             key, {"plugins", "run.dir", "run.cache_dir", "run.threads", "run.peak_flops",
                   "model.path", "reference.path", "lora.path", "data.train", "data.eval",
                   "data.tokenizer", "data.chat_template", "data.cache_gib", "data.cache_dir"});
}

// Hugging Face configs spell the rotary settings in several ways, which are mapped to one key here.
absl::Status AddModel(const Job& job, const std::string& role, const ModelSource& model,
                      Identity& identity) {
  const Json flat = model.options().flatten();
  for (const auto& [pointer, value] : flat.items())
    identity[role +
             absl::StrReplaceAll(pointer, {{"/rope_parameters/type", ".rope_scaling.rope_type"},
                                           {"/rope_scaling/type", ".rope_scaling.rope_type"},
                                           {"/rope_parameters", ".rope_scaling"},
                                           {"/", "."}})] = value.dump();
  if (const LoraSpec* adapter = model.adapter())
    identity[role + ".lora_scale"] = ExactNumber(adapter->scale());
  KEEL_ASSIGN_OR_RETURN(identity[role + ".weights"],
                        model.WeightsDigest(job.settings.run.seed, job.settings.data.cache_folder));
  return absl::OkStatus();
}

// A Python reward is known by its function's name, and a reward model by its options and weights.
absl::Status AddRewards(const Job& job, Identity& identity) {
  for (const Declaration& option : job.options) {
    if (LocatesReward(option.key) && option.key.ends_with(".function"))
      identity[option.key] = "\"" + option.value.substr(option.value.rfind(':') + 1);
  }
  for (const RewardSum::Member& member : job.settings.reward.members()) {
    if (const ModelReward* reward = member.model())
      KEEL_RETURN_IF_ERROR(AddModel(job, "reward." + member.name, reward->source(), identity));
  }
  return absl::OkStatus();
}

// Adds the options, beside the loss's, that decide which evaluation of a run is the best.
void AddRankingOptions(const Job& job, Identity& identity) {
  for (const Declaration& option : job.options) {
    if (StartsWithAny(option.key, {"trainer.eval_examples", "trainer.best_"}) ||
        (job.samples() && DecidesSamples(option.key)))
      identity.emplace("evaluation." + option.key, option.value);
    if (std::string_view own = option.key;
        job.samples() && absl::ConsumePrefix(&own, "sample.eval."))
      identity[absl::StrCat("evaluation.sample.", own)] = option.value;
  }
}

}  // namespace

std::string DescribeExamples(const Job& job, const LoadedData& data) {
  if (data.examples.size() == 0) return "none";
  return absl::StrCat(data.examples.size(), " examples (",
                      ContentDigest(data, job.settings.data.cache_folder), ")");
}

absl::StatusOr<Identity> IdentityOf(const Job& job) {
  Identity identity = {{"data.train", DescribeExamples(job, job.train)}};
  if (!job.settings.data.weights.empty())
    identity["data.sources"] = Json(job.train.source_sizes).dump();
  for (const Declaration& option : job.options) {
    const bool scales_logits = option.key == "sample.temperature" &&
                               job.settings.engine.loss.needs().responses == Responses::kGroup;
    if (DecidesNumbers(option.key) || scales_logits ||
        (job.takes_prompts() && DecidesSamples(option.key)))
      identity[option.key] = option.value;
  }
  for (const LossMember& member : job.settings.engine.loss.members()) {
    if (std::string digest = member.loss->code_digest(); !digest.empty())
      identity[absl::StrCat("loss.", member.name, ".code")] = std::move(digest);
  }
  const std::string exact_mode = DescribeExactMode(job.settings);
  identity["run.exact"] = Quoted(exact_mode.empty() ? "off" : exact_mode);
  identity["optimizer.groups"] = Counted(std::ssize(job.settings.optimizer.groups), "table");
  if (job.settings.RanksEvaluations()) {
    identity["evaluation.data"] = DescribeExamples(job, job.evaluated());
    AddRankingOptions(job, identity);
  }
  KEEL_RETURN_IF_ERROR(AddModel(job, "model", job.model, identity));
  if (job.reference) KEEL_RETURN_IF_ERROR(AddModel(job, "reference", *job.reference, identity));
  if (job.takes_prompts()) KEEL_RETURN_IF_ERROR(AddRewards(job, identity));
  return identity;
}

absl::StatusOr<Identity> CommonGroundOf(const Job& job) {
  KEEL_ASSIGN_OR_RETURN(Identity identity, IdentityOf(job));
  identity["data.eval"] = DescribeExamples(job, job.eval);
  identity["data.eval as prompts"] = DescribeExamples(job, job.eval_prompts);
  KEEL_RETURN_IF_ERROR(AddRewards(job, identity));
  // When the back end is auto, its resolved name also tells which device the rank uses.
  identity["parallel.backend"] = job.settings.parallel.backend_name;
  for (const Declaration& option : job.options) {
    if (!MayDifferBetweenHosts(option.key)) identity.emplace(option.key, option.value);
  }
  const FileDigests files(job.settings.data.cache_folder / "digests");
  std::vector<std::string> plugins;
  for (const std::string& path : job.settings.plugins) {
    KEEL_ASSIGN_OR_RETURN(plugins.emplace_back(), files.Of(path));
  }
  identity["plugins"] = Json(plugins).dump();
  return identity;
}

}  // namespace keel
