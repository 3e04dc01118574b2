#include "framework/runtime/job/load_examples.h"

#include <algorithm>

#include "framework/training/engine/workload.h"

namespace keel {

absl::Status LoadExamples(Job& job, Purpose purpose) {
  const DataSettings& data = job.settings.data;
  const Trainer& trainer = *job.settings.loop.trainer;
  const RowRules rules = {.responses = data.ResponseColumns(trainer.responses()),
                          .numbers = job.NumberColumns(),
                          .vocabulary_size = job.model.architecture()->shape().vocabulary,
                          .tokenizer = [&job] { return job.GetTokenizer(); },
                          .tokenizer_folder = job.tokenizer_folder,
                          .fallback_end_token = job.model.end_token(),
                          .chat_template = job.chat_template};
  const auto add_notes = [&](const std::vector<std::string>& notes) {
    std::ranges::copy(notes, std::back_inserter(job.notes));
  };
  if (purpose != Purpose::kEvaluate) {
    if (data.train.empty()) return InputError("data.train is missing");
    KEEL_ASSIGN_OR_RETURN(job.train, LoadData(data.train, data, rules));
    add_notes(job.train.notes);
    add_notes(job.train.report.Notes("data.train"));
    add_notes(MixNotes(job.train, data));
    add_notes(trainer.Notes(job.train.examples));
  }
  if (data.eval.empty()) {
    if (purpose == Purpose::kEvaluate) return InputError("data.eval is missing");
    if (job.settings.loop.eval_every > 0) job.notes.emplace_back("no data.eval, so no evaluation");
  } else if (purpose != Purpose::kInspect) {
    KEEL_ASSIGN_OR_RETURN(job.eval, LoadData(data.eval, data, rules));
    add_notes(job.eval.notes);
    add_notes(job.eval.report.Notes("data.eval"));
  }
  return absl::OkStatus();
}

absl::Status CheckLengths(const Job& job, const ModelSource& model, std::string_view role) {
  const auto limit = model.architecture()->length_limit();
  if (!limit) return absl::OkStatus();
  const int64_t longest =
      std::max(job.train.examples.longest_sequence(), job.eval.examples.longest_sequence());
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
