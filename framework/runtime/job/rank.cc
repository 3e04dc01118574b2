#include "framework/runtime/job/rank.h"

#include "framework/core/base/random.h"
#include "framework/runtime/job/claim_device.h"
#include "framework/runtime/job/generate.h"
#include "framework/runtime/job/memory.h"
#include "framework/runtime/job/record_trace.h"
#include "framework/runtime/job/training_loop.h"

namespace keel {
namespace {

// Each rank reads the data files by itself, so the ranks can differ if a file changed meanwhile.
absl::Status CheckSameData(const Job& job, const Group& world) {
  const uint64_t hash = RandomStream(0, job.train.digest + job.eval.digest).Bits(0) >> 1;
  const at::Tensor extremes =
      IndexTensor({static_cast<int64_t>(hash), -static_cast<int64_t>(hash)});
  world.AllReduce(extremes, Reduce::kMax).Wait();
  if (extremes.sum().item<int64_t>() == 0) return absl::OkStatus();
  return InputError("the ranks read different data: a file changed while the job started");
}

}  // namespace

absl::Status Rank::Run(Task task, Job& job) {
  absl::Status status = Guarded([&] { return RunUnguarded(task, job); });
  if (!IsOutOfMemory(status)) return status;
  return {status.code(), absl::StrCat(status.message(), ". ", MemoryAdvice(job))};
}

absl::Status Rank::RunUnguarded(Task task, Job& job) {
  const ParallelSettings& parallel = job.settings.parallel;
  const int ranks = parallel.layout.ranks();
  KEEL_RETURN_IF_ERROR(ClaimDevice(index_, index_on_host_, job));
  if (index_ == 0 && task != Task::kTrace) NoteGainOfBfloat16(job.settings.engine);
  rendezvous_.timeout = parallel.timeout;
  rendezvous_.device = job.settings.engine.device;
  state_ = job.settings.engine.summation->Adapt(ParallelState::Connect(
      parallel.layout, index_, *parallel.mesh, *parallel.backend, rendezvous_));
  if (ranks > 1) KEEL_RETURN_IF_ERROR(CheckSameData(job, state_.world));
  absl::Status status;
  if (task == Task::kTrain) {
    rendezvous_.device = c10::kCPU;
    if (ranks > 1)
      writers_ = {index_, ranks, parallel.backend->Connect(rendezvous_, "writers", index_, ranks)};
    status = TrainRun(job, state_, writers_, hooks_);
  } else if (task == Task::kGenerate) {
    status = PrintSamples(job, state_);
  } else {
    KEEL_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, job.MakeEngine(state_));
    status = task == Task::kEvaluate ? PrintEvaluation(job, *engine) : RecordTrace(job, *engine);
  }
  // The barrier keeps a rank from closing its connections while another is still using them.
  if (status.ok() || IsInterruption(status)) state_.world.Barrier();
  return status;
}

}  // namespace keel
