#include "framework/runtime/job/skipped_steps.h"

#include <span>

#include <absl/strings/str_join.h>

#include "framework/compute/simd/fixed_point_loops.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {
namespace {

std::string FaultOfSkippedGradient(const Job& job) {
  if (job.settings.engine.exactness() == Exactness::kOff) return "not finite";
  return absl::StrCat("not finite, or beyond exact mode's limit of ", kFixedPointLimit);
}

}  // namespace

void SkippedSteps::Watch(int64_t step, const at::Tensor& skipped) {
  watched_.push_back({step, skipped, training_.trained_rows()});
}

absl::Status SkippedSteps::Settle() {
  // A run that is shorter than the limit must still fail if it skipped every step.
  const int64_t limit = std::min(job_.settings.optimizer.max_skipped_steps, job_.steps());
  for (; !watched_.empty(); watched_.pop_front()) {
    const Watched& next = watched_.front();
    in_a_row_ = next.skipped.item<bool>() ? in_a_row_ + 1 : 0;
    if (in_a_row_ > 0 && training_.world().rank() == 0) KEEL_RETURN_IF_ERROR(Log(next));
    if (in_a_row_ < limit) continue;
    diagnosis_.Update(RunError(
        "training with the loss ", Quoted(job_.settings.engine.loss.name()),
        " diverged: the gradient was ", FaultOfSkippedGradient(job_), " at step ", next.step,
        in_a_row_ > 1 ? absl::StrCat(" and the ", in_a_row_ - 1, " before it") : "",
        " (see optimizer.max_skipped_steps)",
        next.step > in_a_row_ ? ". A lower optimizer.lr may help" : ""));
  }
  return absl::OkStatus();
}

absl::Status SkippedSteps::Log(const Watched& watched) const {
  KEEL_RETURN_IF_ERROR(job_.owner.Check());
  constexpr size_t kMostShown = 16;
  std::vector<int64_t> rows = watched.rows;
  std::ranges::sort(rows);
  for (int64_t& row : rows) ++row;
  const fs::path path = job_.settings.run.dir / kSkippedFile;
  training_.Warn(
      absl::StrCat("step ", watched.step, " is skipped: its gradient is ",
                   FaultOfSkippedGradient(job_), ". Its rows are ",
                   absl::StrJoin(std::span(rows).first(std::min(rows.size(), kMostShown)), ", "),
                   rows.size() > kMostShown ? " and more, in " + path.string() : ""));
  KEEL_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Extend(path));
  KEEL_RETURN_IF_ERROR(file.Append(
      absl::StrCat("{\"step\":", watched.step, ",\"rows\":[", absl::StrJoin(rows, ","), "]}\n")));
  return file.Sync();
}

}  // namespace keel
