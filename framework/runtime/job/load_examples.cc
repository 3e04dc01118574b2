#include "framework/runtime/job/load_examples.h"

#include <algorithm>

#include "framework/input/data/hold_out.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/runtime/job/job_identity.h"
#include "framework/training/engine/workload.h"

namespace keel {
namespace {

// Examples are held out by their position, so other data gives another split.
void NoteIfTrainedOnOtherData(Job& job, const LoadedData& train) {
  const std::string& model = job.settings.model.trained_path();
  const std::string recorded = IdentityOfModel(model)["data.train"];
  if (recorded.empty() || recorded == DescribeExamples(job, train)) return;
  job.notes.push_back(absl::StrCat(model,
                                   " was not trained on this split of data.train, so it may ",
                                   "have seen examples that data.eval_fraction now holds out"));
}

// Splits job.train, which was read by the trainer's rules, for data.eval_fraction.
absl::Status SplitOffEvaluation(Job& job, const RowRules& as_prompts, Purpose purpose) {
  const DataSettings& data = job.settings.data;
  const bool generates = purpose == Purpose::kGenerate;
  SplitData prompts;
  if (job.samples() || generates) {
    KEEL_ASSIGN_OR_RETURN(const LoadedData all, LoadData(data.train, data, as_prompts));
    if (all.source_sizes != job.train.source_sizes) {
      return InputError("data.eval_fraction cannot hold out the same rows as prompts: data.train ",
                        "gives ", Counted(job.train.examples.size(), "example"), " but ",
                        Counted(all.examples.size(), "prompt"), ". Give data.eval instead");
    }
    KEEL_ASSIGN_OR_RETURN(prompts, HoldOut(all, data.eval_fraction));
  }
  KEEL_ASSIGN_OR_RETURN(const SplitData split, HoldOut(job.train, data.eval_fraction));
  if (purpose == Purpose::kEvaluate || (generates && job.settings.sample.generates_held_out))
    NoteIfTrainedOnOtherData(job, split.train);
  if (generates) {
    job.train = job.settings.sample.generates_held_out ? prompts.held_out : prompts.train;
    return absl::OkStatus();
  }
  job.train = purpose == Purpose::kEvaluate ? LoadedData() : split.train;
  if (purpose == Purpose::kInspect) return absl::OkStatus();
  job.eval_prompts = prompts.held_out;
  if (job.settings.loop.eval_loss) job.eval = split.held_out;
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadExamples(Job& job, Purpose purpose) {
  const DataSettings& data = job.settings.data;
  const Trainer& trainer = *job.settings.loop.trainer;
  const RowRules as_prompts = {.vocabulary_size = job.model.architecture()->shape().vocabulary,
                               .tokenizer = [&job] { return job.GetTokenizer(); },
                               .tokenizer_folder = job.tokenizer_folder,
                               .fallback_end_token = job.model.end_token(),
                               .chat_template = job.chat_template};
  const bool generates = purpose == Purpose::kGenerate;
  RowRules rules = as_prompts;
  const bool holds_out = data.eval_fraction > 0;
  if ((!generates || holds_out) && !job.takes_prompts()) {
    rules.responses = job.ResponseColumns();
    rules.numbers = job.NumberColumns();
  }
  const auto add_notes = [&](const std::vector<std::string>& notes) {
    std::ranges::copy(notes, std::back_inserter(job.notes));
  };
  if (purpose != Purpose::kEvaluate || holds_out) {
    if (data.train.empty()) return InputError("data.train is missing");
    KEEL_ASSIGN_OR_RETURN(job.train, LoadData(data.train, data, rules));
    add_notes(job.train.notes);
    add_notes(job.train.report.Notes("data.train"));
    if (holds_out) KEEL_RETURN_IF_ERROR(SplitOffEvaluation(job, as_prompts, purpose));
    if (generates || purpose == Purpose::kEvaluate) return absl::OkStatus();
    add_notes(MixNotes(job.train, data));
    add_notes(trainer.Notes(job.train.examples));
  }
  if (holds_out) return absl::OkStatus();
  if (data.eval.empty()) {
    if (const auto key = job.settings.KeyThatNeedsEvaluation(); key && purpose == Purpose::kTrain)
      return InputError(*key, " needs data.eval or data.eval_fraction");
    if (purpose == Purpose::kEvaluate) return InputError("data.eval is missing");
    if (job.settings.loop.eval_every > 0) job.notes.emplace_back("no data.eval, so no evaluation");
    if (job.samples() && !job.takes_prompts())
      job.notes.emplace_back("no data.eval, so this trainer has no use for the reward");
  } else if (purpose != Purpose::kInspect) {
    if (job.samples()) {
      KEEL_ASSIGN_OR_RETURN(job.eval_prompts, LoadData(data.eval, data, as_prompts));
    }
    if (job.settings.loop.eval_loss) {
      absl::StatusOr<LoadedData> eval = LoadData(data.eval, data, rules);
      if (!eval.ok() && job.samples())
        return InputError(eval.status().message(),
                          ". With trainer.eval_loss = false, a prompt is enough");
      KEEL_ASSIGN_OR_RETURN(job.eval, std::move(eval));
    }
    add_notes(job.evaluated().notes);
    add_notes(job.evaluated().report.Notes("data.eval"));
  }
  return absl::OkStatus();
}

absl::Status CheckLengths(const Job& job, const ModelSource& model, std::string_view role) {
  const auto limit = model.architecture()->length_limit();
  if (!limit) return absl::OkStatus();
  // A prompt to sample from must leave room for a token.
  const auto longest_of = [](const Dataset& rows) {
    return rows.longest_sequence() + (rows.size() > 0 && rows[0].responses.empty() ? 1 : 0);
  };
  const int64_t longest = std::max({longest_of(job.train.examples), longest_of(job.eval.examples),
                                    longest_of(job.eval_prompts.examples)});
  if (longest <= limit->tokens) return absl::OkStatus();
  return InputError("the longest sequence has ", longest, " tokens, but the ", role, " has ",
                    limit->tokens, " as its ", limit->reason,
                    "; set data.max_length = ", limit->tokens);
}

double ScoredShare(const Dataset& rows) {
  const int64_t count = std::min<int64_t>(rows.size(), 64);
  Workload work;
  for (int64_t i = 0; i < count; ++i) work += Workload::Of(rows[i * rows.size() / count]);
  return static_cast<double>(work.scored_tokens) /
         static_cast<double>(std::max<int64_t>(work.tokens, 1));
}

}  // namespace keel
