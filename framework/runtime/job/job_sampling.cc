#include "framework/runtime/job/job_sampling.h"

#include <algorithm>
#include <chrono>
#include <deque>

#include <absl/strings/strip.h>

#include "framework/compute/collectives/agreement.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/load_prompts.h"
#include "framework/runtime/job/sizing.h"
#include "framework/runtime/launch/diagnosis.h"
#include "framework/training/sampling/rollout_metrics.h"

namespace keel {

// A reward model holds connections to the other ranks, which must not outlive the rank's work.
JobSampling::~JobSampling() {
  for (const RewardSum::Member& member : job_.settings.reward.members()) {
    if (ModelReward* reward = member.model()) reward->Unload();
  }
}

absl::Status JobSampling::LoadVocabulary() {
  if (has_vocabulary_) return absl::OkStatus();
  tokenizer_ = job_.tokenizer;
  if (tokenizer_ == nullptr && HasTokenizer(job_)) {
    KEEL_ASSIGN_OR_RETURN(tokenizer_,
                          Tokenizer::Load(job_.tokenizer_folder, job_.settings.data.added_tokens));
  }
  KEEL_ASSIGN_OR_RETURN(end_tokens_, EndTokensOf(job_, tokenizer_.get()));
  if (tokenizer_ != nullptr) {
    KEEL_ASSIGN_OR_RETURN(const std::vector<TokenId> word, tokenizer_->Encode("a"));
    prepends_space_ = tokenizer_->Decode(word).starts_with(' ');
  }
  has_vocabulary_ = true;
  return absl::OkStatus();
}

absl::StatusOr<RolloutGroups> JobSampling::SampleWith(const Batch& prompts,
                                                      const SampleOptions& options,
                                                      std::string_view label,
                                                      const Progress& progress) {
  const auto start = std::chrono::steady_clock::now();
  KEEL_RETURN_IF_ERROR(LoadVocabulary());
  const Settings& settings = job_.settings;
  if (!job_.shapes.front().has_logits)
    return InputError("a reward model has no logits to sample from");
  if (options.responses < 1 || options.max_tokens < 1)
    return InputError("sampling needs at least one response of at least one token");
  if (!options.stop.empty() && tokenizer_ == nullptr)
    return InputError("stop strings need a tokenizer; set data.tokenizer");
  SampleRequest request = {.options = options,
                           .max_length = LongestSampledSequence(job_),
                           .end_tokens = end_tokens_,
                           .tokenizer = tokenizer_.get(),
                           .cache = settings.sample.LimitsFor(DeviceBytesPerRank(settings)),
                           .progress = progress};
  const RandomStream noise(settings.run.seed, absl::StrCat("samples of ", label));
  std::map<int64_t, int64_t> repeats;  // A row that a batch has twice gets other noise each time.
  RolloutGroups groups;
  for (int64_t i = 0; i < prompts.size(); ++i) {
    const Example& example = prompts.examples()[i];
    const int64_t row = prompts.rows()[i];
    if (example.prompt.empty() || std::ssize(example.prompt) >= request.max_length) {
      return InputError("the prompt of row ", row + 1, " has ", example.prompt.size(),
                        " tokens, and sampling needs from 1 to ", request.max_length - 1);
    }
    request.prompts.push_back({example.prompt, noise.Branch(row).Branch(repeats[row]++)});
    groups.push_back({row, example.prompt, example.row});
  }

  auto rollouts = settings.sample.sampler->Sample(request, model_, settings.engine);
  if (!rollouts.ok())
    return IsInputError(rollouts.status()) ? rollouts.status() : OfAllRanks(rollouts.status());
  for (size_t i = 0; Rollout& rollout : *rollouts) {
    effort_.tokens += std::ssize(rollout.ids);
    groups[i++ / options.responses].rollouts.push_back(std::move(rollout));
  }
  effort_.seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return groups;
}

// A response may end in the middle of a character. Writing it as JSON replaces such bytes.
std::optional<std::string> JobSampling::TextOf(TokenSpan ids) const {
  if (tokenizer_ == nullptr) return std::nullopt;
  std::vector<TokenId> shown(ids.begin(), ids.end());
  std::erase_if(shown, [&](TokenId id) { return tokenizer_->IsSpecial(id); });
  const Json bytes = absl::StripPrefix(tokenizer_->Decode(shown), prepends_space_ ? " " : "");
  return Json::parse(bytes.dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
}

std::optional<std::string> JobSampling::TextOf(const Rollout& rollout) const {
  const bool has_end = !rollout.ids.empty() && end_tokens_.contains(rollout.ids.back());
  return TextOf(TokenSpan(rollout.ids).first(rollout.ids.size() - (has_end ? 1 : 0)));
}

absl::StatusOr<std::string> JobSampling::Decode(TokenSpan ids) {
  KEEL_RETURN_IF_ERROR(LoadVocabulary());
  if (std::optional<std::string> text = TextOf(ids)) return *std::move(text);
  return InputError("decoding needs a tokenizer; set data.tokenizer");
}

absl::Status JobSampling::SetRewards(RolloutGroups& groups) {
  if (!has_reward()) return absl::OkStatus();
  KEEL_RETURN_IF_ERROR(LoadVocabulary());
  std::deque<PromptRow> parsed;  // A deque keeps their addresses.
  std::vector<Completion> completions;
  std::vector<int64_t> rows;
  for (const RolloutGroup& group : groups) {
    const PromptRow& row = parsed.emplace_back(PromptRow::Parse(group.row_text));
    const std::optional<std::string> prompt = TextOf(group.prompt);
    for (const Rollout& each : group.rollouts) {
      completions.push_back({row, group.prompt, each.ids, prompt, TextOf(each), each.finished});
      rows.push_back(group.row);
    }
  }
  const RewardSum& reward = job_.settings.reward;
  KEEL_ASSIGN_OR_RETURN(const auto parts, reward.Score(completions, rows, model_.state().world));
  for (auto next = parts.begin(); RolloutGroup& group : groups) {
    for (Rollout& each : group.rollouts) {
      each.reward_parts = *next++;
      each.reward = reward.Total(each.reward_parts);
    }
  }
  return absl::OkStatus();
}

Metrics JobSampling::Measure(const RolloutGroups& groups) const {
  const std::vector<RewardSum::Member>& members = job_.settings.reward.members();
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &RewardSum::Member::name);
  return MeasureRollouts(groups, names);
}

OrderedJson JobSampling::AsRow(const RolloutGroup& group) const {
  const auto list = [&](const auto& value) {
    OrderedJson values = OrderedJson::array();
    for (const Rollout& each : group.rollouts) values.push_back(std::invoke(value, each));
    return values;
  };
  OrderedJson row;
  if (tokenizer_ != nullptr) {
    const Json given = PromptRow::Parse(group.row_text).prompt;
    row["prompt"] = given.is_null() ? Json(TextOf(group.prompt).value_or("")) : given;
    row["responses"] = list([&](const Rollout& each) { return TextOf(each).value_or(""); });
  }
  if (has_reward()) row["rewards"] = list(&Rollout::reward);
  row["finished"] = list(&Rollout::finished);
  row["prompt_ids"] = std::vector(group.prompt.begin(), group.prompt.end());
  row["responses_ids"] = list(&Rollout::ids);
  row["old_log_probs"] = list(&Rollout::log_probs);
  return row;
}

absl::Status JobSampling::Write(std::span<const RolloutGroup> groups,
                                std::string_view split) const {
  if (!step_ || groups.empty()) return absl::OkStatus();
  const auto write = [&]() -> absl::Status {
    KEEL_RETURN_IF_ERROR(job_.owner.Check());
    KEEL_ASSIGN_OR_RETURN(OutputFile file,
                          OutputFile::Extend(job_.settings.run.dir / kSamplesFile));
    for (const RolloutGroup& group : groups) {
      OrderedJson line = {{"step", step_.value_or(0)}, {"split", split}, {"row", group.row + 1}};
      line.update(AsRow(group));
      line.erase("old_log_probs");
      KEEL_RETURN_IF_ERROR(file.Append(line.dump() + "\n"));
    }
    return file.Sync();
  };
  const Group& world = model_.state().world;
  return Agree(world, world.rank() == 0 ? write() : absl::OkStatus());
}

absl::Status JobSampling::Log(const RolloutGroups& groups) {
  KEEL_RETURN_IF_ERROR(LoadVocabulary());
  const int64_t count = std::min(job_.settings.sample.logged_prompts, std::ssize(groups));
  return Write(std::span(groups).first(count), "train");
}

absl::StatusOr<RolloutGroups> JobSampling::EvaluationRollouts() {
  if (evaluated_) return *evaluated_;
  const Dataset& prompts = job_.eval_prompts.examples;
  if (prompts.size() == 0)
    return InputError(
        "evaluation by sampling needs data.eval, and a reward or a trainer that takes prompts");
  const int64_t limit = job_.settings.loop.eval_examples;
  const Effort of_training = effort_;
  KEEL_ASSIGN_OR_RETURN(
      RolloutGroups groups,
      SampleWith(FirstRows(prompts, limit > 0 ? limit : prompts.size()),
                 job_.settings.sample.for_evaluation, kEvaluationLabel, evaluating_));
  effort_ = of_training;
  KEEL_RETURN_IF_ERROR(SetRewards(groups));
  evaluated_ = groups;
  return groups;
}

absl::StatusOr<Metrics> JobSampling::FinishEvaluation() {
  if (job_.eval_prompts.examples.size() == 0) return Metrics();
  KEEL_ASSIGN_OR_RETURN(const RolloutGroups groups, EvaluationRollouts());
  evaluated_.reset();
  KEEL_RETURN_IF_ERROR(Write(groups, "eval"));
  return Measure(groups);
}

}  // namespace keel
