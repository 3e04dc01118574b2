#include "framework/runtime/job/load_examples.h"

#include <algorithm>

#include "framework/training/engine/workload.h"

namespace keel {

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
  if (!generates && !job.takes_prompts()) {
    rules.responses = job.ResponseColumns();
    rules.numbers = job.NumberColumns();
  }
  const auto add_notes = [&](const std::vector<std::string>& notes) {
    std::ranges::copy(notes, std::back_inserter(job.notes));
  };
  if (purpose != Purpose::kEvaluate) {
    if (data.train.empty()) return InputError("data.train is missing");
    KEEL_ASSIGN_OR_RETURN(job.train, LoadData(data.train, data, rules));
    add_notes(job.train.notes);
    add_notes(job.train.report.Notes("data.train"));
    if (generates) return absl::OkStatus();
    add_notes(MixNotes(job.train, data));
    add_notes(trainer.Notes(job.train.examples));
  }
  if (data.eval.empty()) {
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
