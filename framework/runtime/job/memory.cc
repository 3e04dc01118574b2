#include "framework/runtime/job/memory.h"

#include "framework/runtime/job/sizing.h"
#include "framework/training/planner/estimate.h"

namespace keel {

double MemoryNeeded(const Job& job, const Settings& settings) {
  constexpr int64_t kSampled = 8192;
  const Dataset& examples = job.TypicalExamples();
  JobSize size = {.models = job.shapes,
                  .global_batch = job.settings.loop.global_batch,
                  .trained = job.trained_share,
                  .reference_shares_frozen = job.reference_is_initial_model};
  for (int64_t i = 0; i < examples.size(); i += DivideRoundingUp(examples.size(), kSampled)) {
    const Workload work = Workload::Of(examples[i]);
    if (work.tokens > size.example.tokens) size.example = work;
  }
  size.sampling =
      SamplingSizeOf(job, job.train.examples.longest_sequence(), DeviceBytesPerRank(settings));
  const Layout& layout = settings.parallel.layout;
  return layout.ranks() *
         (EstimateRank(size, settings.engine, layout).memory_bytes() + kIdleRankBytes);
}

std::string MemoryAdvice(const Job& job) {
  const EngineSettings& engine = job.settings.engine;
  const Layout& layout = job.settings.parallel.layout;
  std::vector<std::string> remedies = {
      absl::StrCat("lower trainer.micro_batch_tokens (now ", engine.micro_batch_tokens, ")"),
      absl::StrCat("lower trainer.head_chunk_tokens (now ", engine.head.chunk_tokens, ")")};
  if (job.samples()) remedies.emplace_back("lower sample.cache_gib");
  if (layout.recompute != Recompute::kFull) remedies.emplace_back("set parallel.recompute=full");
  if (layout.zero < 3) remedies.emplace_back("shard the weights over ranks with parallel.zero=3");
  if (!engine.offloads_optimizer && !engine.device_kind->is_host())
    remedies.emplace_back("set optimizer.offload=true");
  if (job.keeps_reference() && job.settings.loop.trainer->responses() == Responses::kPair)
    remedies.emplace_back("set trainer.cache_reference=true");
  if (std::max(job.train.examples.longest_sequence(), job.eval.examples.longest_sequence()) >
      engine.micro_batch_tokens * layout.size.sp * layout.size.cp) {
    remedies.emplace_back("split long rows with parallel.sp or parallel.cp");
  }
  return absl::StrCat("To use less memory with the same numbers, ", ListOf(remedies, "or"),
                      ". `keel plan` shows the layouts that fit");
}

}  // namespace keel
