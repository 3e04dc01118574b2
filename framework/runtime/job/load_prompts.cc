#include "framework/runtime/job/load_prompts.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "framework/input/data/owned_example.h"

namespace keel {
namespace {

absl::Status CheckRowsForRewards(const RewardSum& reward, const Dataset& prompts,
                                 std::string_view key) {
  for (int64_t i = 0; !reward.empty() && i < prompts.size(); ++i) {
    const absl::Status status = reward.CheckRow(PromptRow::Parse(prompts[i].row));
    if (!status.ok()) return WithContext(status, absl::StrCat("row ", i + 1, " of ", key));
  }
  prompts.DropPages();
  return absl::OkStatus();
}

absl::Status CheckNeedsNoText(const Settings& settings) {
  constexpr std::string_view kAdvice =
      " needs a tokenizer, and the model has none; set data.tokenizer";
  for (const RewardSum::Member& member : settings.reward.members()) {
    if (member.reward->needs_text()) return InputError("the reward ", Quoted(member.name), kAdvice);
  }
  if (settings.sample.for_training.stop.empty() && settings.sample.for_evaluation.stop.empty())
    return absl::OkStatus();
  return InputError("sample.stop", kAdvice);
}

// Returns one group with the longest prompt and responses that the job can have.
Dataset StandInRollouts(const Job& job) {
  const std::vector<NumberColumn>& columns = job.settings.engine.loss.needs().columns;
  const SampleOptions& options = job.settings.sample.for_training;
  const int64_t limit = LongestSampledSequence(job);
  const int64_t prompt = std::min(
      std::max(job.train.examples.longest_sequence(), job.eval_prompts.examples.longest_sequence()),
      limit - 1);
  const auto ids = [&](int64_t count, int64_t first) {
    std::vector<TokenId> tokens(count);
    for (TokenId& id : tokens) id = static_cast<TokenId>(first++ % job.shapes.front().vocabulary);
    return tokens;
  };
  OwnedExample example = {.prompt = ids(prompt, 0)};
  for (int64_t i = 0; i < options.responses; ++i)
    example.responses.push_back(ids(std::min(options.max_tokens, limit - prompt), i));
  for (const NumberColumn& column : columns)
    example.numbers.push_back({.lists = {{std::clamp(1.0, column.lowest, column.highest)}}});
  Dataset rollouts(columns);
  example.Visit([&](const Example& view) { rollouts.Add(view); });
  return rollouts;
}

}  // namespace

absl::Status PrepareSampling(Job& job, Purpose purpose) {
  const RewardSum& reward = job.settings.reward;
  KEEL_RETURN_IF_ERROR(HasTokenizer(job) ? job.GetTokenizer().status()
                                         : CheckNeedsNoText(job.settings));
  if (job.takes_prompts() || purpose == Purpose::kGenerate)
    KEEL_RETURN_IF_ERROR(CheckRowsForRewards(reward, job.train.examples, "data.train"));
  KEEL_RETURN_IF_ERROR(CheckRowsForRewards(reward, job.eval_prompts.examples, "data.eval"));
  if (job.takes_prompts()) job.stand_in_rollouts = StandInRollouts(job);

  KEEL_ASSIGN_OR_RETURN(const auto end_tokens, EndTokensOf(job, job.tokenizer.get()));
  if (end_tokens.empty() && job.settings.sample.for_training.stop.empty())
    job.notes.emplace_back("the model has no end token, so every sampled response is cut off");
  return absl::OkStatus();
}

bool HasTokenizer(const Job& job) {
  return !job.tokenizer_folder.empty() && Exists(job.tokenizer_folder / "tokenizer.json");
}

int64_t LongestSampledSequence(const Job& job) {
  int64_t longest = job.settings.data.max_length;
  for (const ModelSource* model : {&job.model, job.reference ? &*job.reference : &job.model}) {
    if (const auto limit = model->architecture()->length_limit())
      longest = std::min(longest, limit->tokens);
  }
  return longest;
}

absl::StatusOr<std::set<TokenId>> EndTokensOf(const Job& job, const Tokenizer* tokenizer) {
  std::set<TokenId> tokens;
  if (const auto end = tokenizer != nullptr ? tokenizer->end_token() : std::nullopt)
    tokens.insert(*end);
  for (const LoadedData* data : {&job.train, &job.eval, &job.eval_prompts})
    tokens.insert(data->report.end_tokens.begin(), data->report.end_tokens.end());
  std::vector<Json> configs(1, job.model.config());
  const fs::path file = job.model.generation_folder() / "generation_config.json";
  if (const auto kept = job.side_files.find(file.filename()); kept != job.side_files.end()) {
    KEEL_ASSIGN_OR_RETURN(configs.emplace_back(), ParseJsonObject(kept->second));
  } else if (!job.model.folder().empty() && Exists(file)) {
    KEEL_ASSIGN_OR_RETURN(configs.emplace_back(), ReadJsonObject(file));
  }
  for (const Json& config : configs) {
    for (const Json& id : config.value("eos_token_id", Json())) {
      if (id.is_number_integer()) tokens.insert(id.get<TokenId>());
    }
  }
  return tokens;
}

}  // namespace keel
