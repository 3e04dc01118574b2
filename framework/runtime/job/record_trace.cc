#include "framework/runtime/job/record_trace.h"

#include "framework/runtime/job/save_model.h"
#include "framework/runtime/job/training_loop.h"

namespace keel {

absl::Status RecordTrace(const Job& job, Engine& engine) {
  const fs::path& folder = job.settings.run.dir;
  TrainingLoop loop(job, engine);
  KEEL_RETURN_IF_ERROR(loop.StartTrainer());
  KEEL_RETURN_IF_ERROR(loop.OpenLogs());
  while (loop.done() < job.steps()) {
    KEEL_RETURN_IF_ERROR(loop.Step([&](int64_t step) {
      return SaveTensors(engine, &OwnedSlice::grad, folder / GradientsFile(step));
    }));
  }
  KEEL_RETURN_IF_ERROR(loop.Settle().status());
  return SaveTensors(engine, &OwnedSlice::value, folder / kFinalWeights);
}

}  // namespace keel
