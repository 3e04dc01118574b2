#include "tests/support/sampled_jobs.h"

#include <absl/strings/str_join.h>

#include "framework/runtime/job/claim_device.h"
#include "framework/runtime/job/job_sampling.h"
#include "tests/support/ranks.h"

namespace keel {

std::string RaggedPrompts(int count) {
  std::string rows;
  for (int i = 0; i < count; ++i)
    absl::StrAppend(&rows, R"({"prompt_ids": [)", absl::StrJoin(RandomIds(1 + i * 4 % 9, i), ","),
                    "]}\n");
  return rows;
}

// Two of the end tokens are in config.json, and the others in generation_config.json.
ModelWithEndTokens::ModelWithEndTokens(const fs::path& source) {
  fs::copy(source, path());
  Json config = Must(ReadJsonObject(folder_ / "config.json"));
  config["eos_token_id"] = {0, 1};
  folder_.Write("config.json", config.dump());
  folder_.Write("generation_config.json", R"({"eos_token_id": [2, 3, 4, 5]})");
}

Sampled SampleWith(const Config& config, std::string_view label) {
  const ParallelSettings parallel = Must(Job::Load(config, Purpose::kPlan)).settings.parallel;
  std::vector<Sampled> of_rank(parallel.layout.ranks());
  OnRanks(parallel, [&](const ParallelState& state) {
    Job job = Must(Job::Load(config, Purpose::kTrain));
    Must(ClaimDevice(state.world.rank(), state.world.rank(), job));
    const std::unique_ptr<Engine> engine = Must(job.MakeEngine(state));
    JobSampling sampling(job, engine->model(), nullptr);
    const Dataset& prompts = job.train.examples;
    Sampled& sampled = of_rank[state.world.rank()];
    std::vector<double> log_probs;
    Dataset sequences;
    for (const RolloutGroup& group :
         Must(sampling.Sample(FirstRows(prompts, prompts.size()), sampling.options(), label))) {
      for (const Rollout& each : group.rollouts) {
        sampled.ids.emplace_back(each.ids.begin(), each.ids.end());
        sampled.finished.push_back(each.finished);
        log_probs.insert(log_probs.end(), each.log_probs.begin(), each.log_probs.end());
        sequences.Add({.prompt = group.prompt, .responses = {each.ids}});
      }
    }
    Batch batch = FirstRows(sequences, sequences.size());
    batch.temperature = sampling.options().scoring_temperature();
    sampled.log_probs = at::tensor(log_probs, at::kDouble);
    sampled.training_log_probs = engine->LogProbs(batch);
  });
  for (const Sampled& each : of_rank) EXPECT_EQ(each.ids, of_rank[0].ids);
  return of_rank[0];
}

}  // namespace keel
