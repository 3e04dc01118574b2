#include "framework/runtime/job/sizing.h"

#include <algorithm>

namespace keel {

JobSize SizeAtLength(const Job& job, int64_t length, int multiprocessors) {
  const Settings& settings = job.settings;
  const int64_t sequences = settings.loop.trainer->responses() == Responses::kPair ? 2 : 1;
  JobSize size = {
      .models = job.keeps_reference() ? job.shapes : std::vector{job.shapes.front()},
      .example = {sequences * length, sequences * length, sequences * (length * (length + 1) / 2)},
      .global_batch = settings.loop.global_batch *
                      (job.takes_prompts() ? settings.sample.for_training.responses : 1)};
  size.trained = job.trained_share;
  size.reference_shares_frozen = job.reference_is_initial_model;
  size.optimizer_on_host = settings.engine.offloads_optimizer &&
                           (multiprocessors > 0 || !settings.engine.device_kind->is_host());
  if (multiprocessors > 0 && settings.engine.type == at::kBFloat16)
    size.flash_attention = {length, settings.run.deterministic ? multiprocessors : 0};
  return size;
}

// Evaluation data that has not been read is taken to have enough prompts to fill the cache.
std::optional<SamplingSize> SamplingSizeOf(const Job& job, int64_t prompt_tokens,
                                           double memory_bytes) {
  if (!job.samples()) return std::nullopt;
  const Settings& settings = job.settings;
  const SampleSettings& sample = settings.sample;
  const SampleOptions& options = job.takes_prompts() ? sample.for_training : sample.for_evaluation;
  int64_t sequences = 0;
  if (job.takes_prompts())
    sequences = settings.loop.global_batch * settings.loop.trainer->batches_per_sampling() *
                options.responses;
  if (settings.data.has_eval()) {
    const int64_t loaded = job.eval_prompts.examples.size();
    int64_t prompts = loaded > 0 ? loaded : Options::kNoLimit;
    if (settings.loop.eval_examples > 0) prompts = std::min(prompts, settings.loop.eval_examples);
    sequences = std::max(sequences, prompts * sample.for_evaluation.responses);
  }
  if (sequences == 0) return std::nullopt;
  SamplingSize size = {.demand = {sequences, options.responses, std::max<int64_t>(prompt_tokens, 1),
                                  std::min(options.max_tokens, settings.data.max_length - 1)},
                       .limits = sample.LimitsFor(memory_bytes)};
  for (const RewardSum::Member& member : settings.reward.members()) {
    if (const ModelReward* reward = member.model())
      size.reward_model_weights += reward->source().CountWeights();
  }
  return size;
}

double DeviceBytesPerRank(const Settings& settings) {
  if (settings.run.memory_bytes > 0) return settings.run.memory_bytes;
  const Device& kind = *settings.engine.device_kind;
  return static_cast<double>(kind.MemoryBytes()) /
         static_cast<double>(DivideRoundingUp(settings.run.ranks_on_host, kind.Count()));
}

absl::Status SizeForDevice(const Dataset& rows, Config& config, Job& job) {
  Settings& settings = job.settings;
  EngineSettings& engine = settings.engine;
  const OpenSizes open = settings.loop.open_sizes;
  if (engine.device_kind->is_host() || !open.any()) return absl::OkStatus();

  const int64_t longest = std::max(rows.longest_sequence(), job.eval.examples.longest_sequence());
  const SizingRequest request = {
      .job = SizeAtLength(job, longest, engine.device_kind->Multiprocessors()),
      .step_tokens = rows.tokens() / rows.size() * settings.loop.global_batch,
      .memory_bytes = DeviceBytesPerRank(settings),
      .open = open};
  const bool fits = ChooseBatchSizes(request, settings.parallel.layout, engine);

  std::vector<std::string> chosen;
  const auto add = [&](std::string_view key, int64_t value) {
    chosen.push_back(absl::StrCat("trainer.", key, "=", value));
  };
  if (open.micro_batch_tokens) add("micro_batch_tokens", engine.micro_batch_tokens);
  if (open.head_chunk_tokens) add("head_chunk_tokens", engine.head.chunk_tokens);
  if (open.head_kept_bytes && engine.loss.scope() != Loss::Scope::kToken)
    add("head_keep_mib", engine.head.kept_bytes >> 20);
  if (chosen.empty()) return absl::OkStatus();
  for (const std::string& setting : chosen) KEEL_RETURN_IF_ERROR(config.Override(setting));
  ReadBatchSizes(config.Section("trainer"), engine);
  job.resolved_config = config.ResolvedToml();
  job.options = config.declarations();

  const std::string memory = HumanBytes(request.memory_bytes) + " of GPU memory";
  job.notes.push_back(
      fits ? absl::StrCat("for ", memory, ", Keel chose ", ListOf(chosen, "and"))
           : absl::StrCat("this job may not fit in ", memory, ", so it keeps the small defaults ",
                          ListOf(chosen, "and"), "; `keel plan` shows the layouts that fit"));
  return absl::OkStatus();
}

}  // namespace keel
